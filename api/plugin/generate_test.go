package plugin_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

var update = flag.Bool("update", false, "rewrite the generated code")

func TestGeneratedCodeIsFresh(t *testing.T) {
	const source = "v1/plugin.proto"
	compiler := protocompile.Compiler{
		Resolver:       &protocompile.SourceResolver{},
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	request := &pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{source},
		Parameter:      new("paths=source_relative"),
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(files[0])},
	}
	for _, generator := range []string{"protoc-gen-go", "protoc-gen-go-grpc"} {
		file := generate(t, generator, request)
		if *update {
			if err := os.WriteFile(file.GetName(), []byte(file.GetContent()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if stored, _ := os.ReadFile(file.GetName()); string(stored) != file.GetContent() {
			t.Errorf("%s is stale: run go generate ./api/plugin", file.GetName())
		}
	}
}

func generate(t *testing.T, generator string, request *pluginpb.CodeGeneratorRequest) *pluginpb.CodeGeneratorResponse_File {
	t.Helper()
	input, err := proto.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "go", "tool", generator)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", generator, err)
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil || len(response.File) != 1 {
		t.Fatalf("%s wrote %d files: %v %s", generator, len(response.File), err, response.GetError())
	}
	return response.File[0]
}
