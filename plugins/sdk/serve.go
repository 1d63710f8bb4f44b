package sdk

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
)

// ServeTagger runs a tagger until the sidecar stops. The `config` section of
// the sidecar's settings is decoded over defaults by yaml tags, and given to
// build. An unknown key, or an error from build, stops the sidecar's start.
func ServeTagger[S any, T Tagger](defaults S, build func(S) (T, error)) {
	server := new(taggerServer)
	serve(&pluginv1.Tagger_ServiceDesc, server, func(config string) (*pluginv1.StartResponse, error) {
		tagger, err := configure(config, defaults, build)
		if err != nil {
			return nil, err
		}
		server.tagger = tagger
		_, decomposes := server.tagger.(Decomposer)
		return &pluginv1.StartResponse{Kind: pluginv1.Kind_KIND_TAGGER, Decomposes: decomposes}, nil
	})
}

// ServeJudge runs a judge until the sidecar stops. Its settings are read as
// [ServeTagger] reads them.
func ServeJudge[S any, J Judge](defaults S, build func(S) (J, error)) {
	server := new(judgeServer)
	serve(&pluginv1.Judge_ServiceDesc, server, func(config string) (*pluginv1.StartResponse, error) {
		judge, err := configure(config, defaults, build)
		if err != nil {
			return nil, err
		}
		server.judge = judge
		return &pluginv1.StartResponse{Kind: pluginv1.Kind_KIND_JUDGE}, nil
	})
}

type startFunc func(config string) (*pluginv1.StartResponse, error)

func serve(service *grpc.ServiceDesc, server any, start startFunc) {
	if os.Getenv(pluginv1.CookieKey) != pluginv1.CookieValue {
		fmt.Fprintf(os.Stderr, "This is a Cadmas plugin, which the sidecar starts. Try: sidecar plugin test %s\n", os.Args[0])
		os.Exit(2)
	}
	slog.SetDefault(slog.New(tracedHandler{slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})}))
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  pluginv1.Version,
			MagicCookieKey:   pluginv1.CookieKey,
			MagicCookieValue: pluginv1.CookieValue,
		},
		Plugins: plugin.PluginSet{"cadmas": &process{service: service, server: server, start: start}},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(pluginv1.MaxMessageBytes))...)
		},
		Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Error}),
	})
}

// process registers the services with go-plugin and serves Start.
type process struct {
	plugin.NetRPCUnsupportedPlugin
	pluginv1.UnimplementedPluginServer
	service *grpc.ServiceDesc
	server  any
	start   startFunc
}

func (p *process) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	pluginv1.RegisterPluginServer(s, p)
	s.RegisterService(p.service, p.server)
	return nil
}

func (*process) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

func (p *process) Start(request *pluginv1.StartRequest, stream pluginv1.Plugin_StartServer) error {
	response, err := p.start(request.GetConfigJson())
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	if err := stream.Send(response); err != nil {
		return err
	}
	// go-plugin alone would leave this process behind when the sidecar is killed.
	<-stream.Context().Done()
	os.Exit(0)
	return nil
}
