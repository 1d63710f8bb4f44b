package otlp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"cadmas/internal/contract"
)

// GRPCPath is where gRPC clients send spans.
const GRPCPath = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"

const (
	// maxRequest bounds a request after decompression, and maxArriving all that are under way.
	maxRequest  = 64 << 20
	maxArriving = 2 * maxRequest

	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	grpcType     = "application/grpc"
)

var (
	unsupported = contract.Code{Name: "unsupported_media_type", Status: http.StatusUnsupportedMediaType}
	errTooLarge = contract.RequestTooLarge.Errorf("the request has more than %d MiB of spans; send smaller batches", maxRequest>>20)
	bodies      = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// ServeHTTP answers an export of spans in the form in which it came: protobuf, JSON or
// gRPC. A unary gRPC call is only a POST over HTTP/2 with a framed body and a trailer.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	form, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	form = strings.TrimSuffix(form, "+proto")
	rejected, why, err := r.export(request, form)
	if form == grpcType {
		answerGRPC(w, partialSuccess(rejected, why), err)
		return
	}
	status, body, document := http.StatusOK, partialSuccess(rejected, why), map[string]any{}
	if err != nil {
		status, document["message"] = contract.ProblemOf(err).Status, err.Error()
		body = protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), err.Error()) // a google.rpc.Status
	} else if rejected > 0 {
		document["partialSuccess"] = map[string]string{"rejectedSpans": strconv.Itoa(rejected), "errorMessage": why}
	}
	if form != protobufType {
		form = jsonType
		body, _ = json.Marshal(document, lenient...) // it holds only strings
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", form)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func answerGRPC(w http.ResponseWriter, response []byte, err error) {
	w.Header().Set("Content-Type", grpcType)
	code := codes.OK
	if err == nil {
		_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(response))), response...))
	} else {
		// Of these, a client retries only Unavailable.
		code = map[int]codes.Code{
			http.StatusBadRequest: codes.InvalidArgument, http.StatusRequestEntityTooLarge: codes.ResourceExhausted,
			http.StatusUnsupportedMediaType: codes.Unimplemented, http.StatusServiceUnavailable: codes.Unavailable,
		}[contract.ProblemOf(err).Status]
		w.Header().Set(http.TrailerPrefix+"Grpc-Message", url.PathEscape(err.Error()))
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(int(code)))
	_ = http.NewResponseController(w).Flush() // or the answer would get a length, and end before its trailer
}

// partialSuccess encodes an ExportTraceServiceResponse.
func partialSuccess(rejected int, why string) []byte {
	if rejected == 0 {
		return nil
	}
	partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(rejected))
	partial = protowire.AppendString(protowire.AppendTag(partial, 2, protowire.BytesType), why)
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), partial)
}

// export returns a problem, or else how many spans were rejected and why.
func (r *Receiver) export(request *http.Request, form string) (rejected int, why string, err error) {
	b, body := &batch{}, bodies.Get().(*bytes.Buffer)
	decode := map[string]func([]byte) error{protobufType: b.decodeProtobuf, grpcType: b.decodeProtobuf, jsonType: b.decodeJSON}[form]
	defer func() {
		r.arriving.Add(-int64(body.Len()))
		body.Reset()
		bodies.Put(body)
	}()
	if decode == nil {
		return 0, "", unsupported.Errorf("Content-Type is %.60q; use %s or %s", form, protobufType, jsonType)
	}
	if err = r.read(request, form, body); err == nil {
		err = decode(body.Bytes())
	}
	if _, isProblem := errors.AsType[*contract.Problem](err); isProblem {
		return 0, "", err
	} else if err != nil {
		return 0, "", contract.InvalidField.Errorf("the request is not valid OTLP: %.300v", err)
	}
	excess, err := r.accept(b)
	return b.invalid + excess, fmt.Sprintf("%d spans have invalid ids, and %d are past the limit of %d in a trace", b.invalid, excess, maxTraceSpans), err
}

// read decompresses a request into body, and counts it among the bytes that are arriving.
func (r *Receiver) read(request *http.Request, form string, body *bytes.Buffer) (err error) {
	if request.ContentLength > maxRequest {
		return errTooLarge
	}
	var in io.Reader = http.MaxBytesReader(nil, request.Body, maxRequest) // or empty gzip blocks could come without end
	encoding := request.Header.Get("Content-Encoding")
	if form == grpcType {
		var frame [5]byte
		if _, err := io.ReadFull(in, frame[:]); err != nil {
			return err
		}
		if in, encoding = io.LimitReader(in, int64(binary.BigEndian.Uint32(frame[1:]))), ""; frame[0] != 0 {
			encoding = request.Header.Get("Grpc-Encoding")
		}
	}
	if encoding == "gzip" {
		in, err = gzip.NewReader(in)
	} else if encoding != "" && encoding != "identity" {
		return unsupported.Errorf("the compression is %.40q; use gzip or none", encoding)
	}
	for err == nil {
		var n int64
		n, err = io.CopyN(body, in, 256<<10)
		_, tooLarge := errors.AsType[*http.MaxBytesError](err)
		if all := r.arriving.Add(n); tooLarge || body.Len() > maxRequest {
			return errTooLarge
		} else if all > maxArriving {
			return contract.Overloaded.Errorf("%d MiB of spans are arriving, which is the limit; try again shortly", maxArriving>>20)
		}
	}
	if err == io.EOF { //nolint:errorlint // a reader returns it bare
		return nil
	}
	return err
}
