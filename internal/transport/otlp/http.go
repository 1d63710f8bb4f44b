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

	"github.com/klauspost/compress/gzip"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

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
	response, err := r.export(request, form)
	if form == grpcType {
		answerGRPC(w, response, err)
		return
	}
	status, answer, marshal := http.StatusOK, proto.Message(response), proto.Marshal
	if err != nil {
		status, answer = contract.ProblemOf(err).Status, &statuspb.Status{Message: strings.ToValidUTF8(err.Error(), "")}
	}
	if form != protobufType {
		form, marshal = jsonType, protojson.Marshal
	}
	body, _ := marshal(answer) // it is valid text and a number
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", form)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func answerGRPC(w http.ResponseWriter, response proto.Message, err error) {
	w.Header().Set("Content-Type", grpcType)
	code := codes.OK
	if err == nil {
		body, _ := proto.Marshal(response) // it is valid text and a number
		_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...))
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

// export returns a problem, or else a response that says how many spans were rejected.
func (r *Receiver) export(request *http.Request, form string) (_ *collectorpb.ExportTraceServiceResponse, err error) {
	b, body := &batch{}, bodies.Get().(*bytes.Buffer)
	decode := map[string]func([]byte) error{protobufType: b.decodeProtobuf, grpcType: b.decodeProtobuf, jsonType: b.decodeJSON}[form]
	defer func() {
		r.arriving.Add(-int64(body.Len()))
		body.Reset()
		bodies.Put(body)
	}()
	if decode == nil {
		return nil, unsupported.Errorf("Content-Type is %.60q; use %s or %s", form, protobufType, jsonType)
	}
	if err = r.read(request, form, body); err == nil {
		err = decode(body.Bytes())
	}
	if _, isProblem := errors.AsType[*contract.Problem](err); isProblem {
		return nil, err
	} else if err != nil {
		return nil, contract.InvalidField.Errorf("the request is not valid OTLP: %.300v", err)
	}
	excess, err := r.accept(b)
	response := &collectorpb.ExportTraceServiceResponse{}
	if b.invalid+excess > 0 {
		why := fmt.Sprintf("%d spans have invalid ids, and %d are past the limit of %d in a trace", b.invalid, excess, maxTraceSpans)
		response.PartialSuccess = &collectorpb.ExportTracePartialSuccess{RejectedSpans: int64(b.invalid + excess), ErrorMessage: why}
	}
	return response, err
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
