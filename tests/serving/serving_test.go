// Package serving_test holds real clients' calls open across a stop. It is here, and not beside the runtime,
// so that the runtime's module does not depend on those clients.
package serving_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/status"

	"github.com/xihan-app/xihan-app/runtime/server"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A service's calls stay open until the app drains and the test lets them go, or until they are cancelled.
type service struct {
	pb.UnimplementedTestServiceServer
	app        *xihan.App
	httpAddr   string
	grpcClient pb.TestServiceClient
	entered    chan struct{}
	letGo      chan struct{}
	stop       context.CancelFunc
	exited     chan error
}

func serve(t *testing.T, stopTimeout string) *service {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		return listener
	}
	httpListener, grpcListener := listen(), listen()
	app, err := xihan.New(xihan.Options{
		Env: []string{"XiHan__Kernel__StopTimeoutSeconds=" + stopTimeout}, Args: []string{},
		Logger: slog.New(slog.DiscardHandler), HTTPListener: httpListener, GRPCListener: grpcListener,
	})
	require.NoError(t, err)
	conn, err := grpc.NewClient(grpcListener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	s := &service{
		app: app, httpAddr: httpListener.Addr().String(), grpcClient: pb.NewTestServiceClient(conn),
		entered: make(chan struct{}, 10), letGo: make(chan struct{}), exited: make(chan error, 1),
	}
	grpcServer, mux := grpc.NewServer(), http.NewServeMux()
	pb.RegisterTestServiceServer(grpcServer, s)
	mux.HandleFunc("/events", s.events)
	mux.HandleFunc("/socket", s.socket)
	app.ServeGRPC(grpcServer)
	app.Handle(mux)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(t.Context())
	go func() { s.exited <- app.Run(ctx) }()
	<-app.Ready()
	return s
}

func (s *service) hold(ctx context.Context, draining <-chan struct{}) error {
	s.entered <- struct{}{}
	<-draining
	select {
	case <-s.letGo:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *service) events(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	_ = http.NewResponseController(w).Flush()
	if s.hold(r.Context(), server.Draining(r.Context())) == nil {
		fmt.Fprintf(w, "data: bye over %s\n\n", r.Proto)
	}
}

func (s *service) socket(w http.ResponseWriter, r *http.Request) {
	if conn, err := websocket.Accept(w, r, nil); err == nil && s.hold(r.Context(), server.Draining(r.Context())) == nil {
		_ = conn.Close(websocket.StatusGoingAway, "bye")
	}
}

func (s *service) UnaryCall(ctx context.Context, _ *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Hostname: "bye"}, s.hold(ctx, s.app.Draining())
}

func (s *service) StreamingOutputCall(_ *pb.StreamingOutputCallRequest, stream grpc.ServerStreamingServer[pb.StreamingOutputCallResponse]) error {
	if err := s.hold(stream.Context(), s.app.Draining()); err != nil {
		return err
	}
	return stream.Send(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: []byte("bye")}})
}

func readEvents(s *service, h2c bool) (string, error) {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	defer transport.CloseIdleConnections()
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	response, err := (&http.Client{Transport: transport}).Get("http://" + s.httpAddr + "/events")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// calls holds, for each kind of call, a client that returns the server's last words.
var calls = map[string]struct {
	call      func(context.Context, *service) (string, error)
	lastWords string
	named     string
}{
	"SSE": {func(_ context.Context, s *service) (string, error) { return readEvents(s, false) }, "data: bye over HTTP/1.1\n\n", "GET /events"},
	"h2c": {func(_ context.Context, s *service) (string, error) { return readEvents(s, true) }, "data: bye over HTTP/2.0\n\n", "GET /events"},
	"WebSocket": {func(ctx context.Context, s *service) (string, error) {
		conn, _, err := websocket.Dial(ctx, "ws://"+s.httpAddr+"/socket", nil)
		if err != nil {
			return "", err
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, err = conn.Read(ctx)
		return websocket.CloseStatus(err).String(), nil
	}, "StatusGoingAway", "GET /socket"},
	"gRPC unary": {func(ctx context.Context, s *service) (string, error) {
		reply, err := s.grpcClient.UnaryCall(ctx, &pb.SimpleRequest{})
		return reply.GetHostname(), err
	}, "bye", "gRPC: cancelled"},
	"gRPC stream": {func(ctx context.Context, s *service) (string, error) {
		stream, err := s.grpcClient.StreamingOutputCall(ctx, &pb.StreamingOutputCallRequest{})
		if err != nil {
			return "", err
		}
		reply, err := stream.Recv()
		return string(reply.GetPayload().GetBody()), err
	}, "bye", "gRPC: cancelled"},
}

func TestOpenCallsFinishAcrossAStop(t *testing.T) {
	for name, kind := range calls {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "3600") // waiting this out would time the test out
			var client sync.WaitGroup
			client.Go(func() {
				got, err := kind.call(t.Context(), s)
				assert.NoError(t, err)
				assert.Equal(t, kind.lastWords, got)
			})
			<-s.entered
			s.stop()
			assert.Never(t, func() bool { return len(s.exited) > 0 }, 200*time.Millisecond, 20*time.Millisecond, "the app left its call behind")
			assert.Eventually(t, func() bool {
				_, err := s.grpcClient.EmptyCall(t.Context(), &pb.Empty{})
				return status.Code(err) == codes.Unavailable
			}, 10*time.Second, 10*time.Millisecond, "new calls are refused")
			close(s.letGo)
			client.Wait()
			assert.NoError(t, <-s.exited)
		})
	}
}

func TestCallsThatOverstayAreCancelledAndNamed(t *testing.T) {
	for name, kind := range calls {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, "2")
			go func() { <-s.entered; s.stop() }()
			got, _ := kind.call(t.Context(), s)
			assert.NotEqual(t, kind.lastWords, got)
			assert.ErrorContains(t, <-s.exited, kind.named)
		})
	}
}
