// Package kube reads, writes and follows single objects on the API server.
//
// It takes client-go's transport, and none of the clientset, which would triple a program's size.
// Each call is one request: callers own the retries, since they know the deadline.
package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"
)

// maxRetryAfter keeps one wrong answer from silencing a client for good.
const maxRetryAfter = 5 * time.Minute

// Object is the address of one namespaced object of type T, with its own connection.
type Object[T any] struct {
	config     *transport.Config
	dialer     *connrotation.Dialer
	client     atomic.Pointer[http.Client]
	quietUntil atomic.Pointer[time.Time] // as Retry-After asked
	collection string
	name       string
	timeout    time.Duration
}

// NewObject addresses name in a collection such as /api/v1/namespaces/default/configmaps.
// The timeout bounds each request but a watch.
func NewObject[T any](cluster *rest.Config, collection, name string, timeout time.Duration) (*Object[T], error) {
	if cluster == nil {
		return nil, errors.New("no Cluster is given")
	}
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return nil, err
	}
	host := strings.TrimSuffix(server.String(), "/")
	config, err := transportConfig(cluster)
	if err != nil {
		return nil, err
	}
	dial := cluster.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: timeout}).DialContext
	}
	dialer := connrotation.NewDialer(dial)
	config.DialHolder = &transport.DialHolder{Dial: dialer.DialContext}
	o := &Object[T]{config: config, dialer: dialer, collection: host + collection, name: name, timeout: timeout}
	o.ForgetRetryAfter()
	return o, o.loadClient()
}

// loadClient reads the certificate files.
func (o *Object[T]) loadClient() error {
	roundTripper, err := transport.New(new(*o.config)) // it fills its argument with their contents
	if err == nil {
		o.client.Store(&http.Client{Transport: roundTripper})
	}
	return err
}

// Close drops the connection. A later request opens a new one.
func (o *Object[T]) Close() {
	o.dialer.CloseAll()
	_ = o.loadClient() // the old one may offer the closed connection once more, but is better than none
}

// ForgetRetryAfter lets the next request go at once, whatever the API server has asked.
func (o *Object[T]) ForgetRetryAfter() { o.quietUntil.Store(new(time.Time)) }

// Get returns the object, or nil if there is none.
func (o *Object[T]) Get(ctx context.Context) (*T, error) {
	found, err := o.get(ctx)
	return found.object, err
}

func (o *Object[T]) get(ctx context.Context) (versioned[T], error) {
	found, err := o.call(ctx, http.MethodGet, o.collection+"/"+o.name, nil)
	if Code(err) == http.StatusNotFound {
		err = nil
	}
	return found, err
}

// Create returns the object as stored.
func (o *Object[T]) Create(ctx context.Context, object *T) (*T, error) {
	stored, err := o.call(ctx, http.MethodPost, o.collection, object)
	return stored.object, err
}

// Update returns the object as stored. It fails with 409 unless the resourceVersion is the current one.
func (o *Object[T]) Update(ctx context.Context, object *T) (*T, error) {
	stored, err := o.call(ctx, http.MethodPut, o.collection+"/"+o.name, object)
	return stored.object, err
}

// call makes one request for the object, under the timeout.
func (o *Object[T]) call(ctx context.Context, method, url string, object *T) (stored versioned[T], err error) {
	o.obey(ctx)
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	var body bytes.Buffer
	if object != nil {
		if err := json.NewEncoder(&body).Encode(object); err != nil {
			return stored, err
		}
	}
	err = o.request(ctx, method, url, &body, func(reply *json.Decoder) error { return reply.Decode(&stored) })
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		o.Close() // HTTP/2 would keep using a dead connection until its pings time out
	}
	return stored, err
}

// obey waits for as long as the API server has asked to be left alone.
func (o *Object[T]) obey(ctx context.Context) {
	if wait := time.Until(*o.quietUntil.Load()); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// request gives the body of a success to read, and turns any other answer into a statusError.
func (o *Object[T]) request(ctx context.Context, method, url string, body io.Reader, read func(*json.Decoder) error) error {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	response, err := o.client.Load().Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errors.Join(err, o.loadClient()) // the transport itself looks for a new authority only every five minutes
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return read(json.NewDecoder(response.Body))
	}
	if seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); seconds > 0 {
		wait := min(time.Duration(seconds)*time.Second, maxRetryAfter)
		o.quietUntil.Store(new(time.Now().Add(wait + rand.N(wait/4))))
	}
	refusal := &statusError{code: response.StatusCode, Message: response.Status}
	_ = json.NewDecoder(response.Body).Decode(refusal) // a proxy's error page leaves the status line
	return refusal
}

// A versioned is an object and its resourceVersion, whether or not T has a field for that.
type versioned[T any] struct {
	object  *T
	version int64
}

func (v *versioned[T]) UnmarshalJSON(text []byte) error {
	var header struct {
		Metadata struct {
			ResourceVersion int64 `json:",string"`
		}
	}
	_ = json.Unmarshal(text, &header) // without a version, nothing is held to be older
	object := new(T)
	if err := json.Unmarshal(text, object); err != nil {
		return err
	}
	*v = versioned[T]{object, header.Metadata.ResourceVersion}
	return nil
}

// A statusError is the API server's refusal. Under RBAC, its message names the missing permission.
type statusError struct {
	code    int
	Message string `json:"message"`
}

func (e *statusError) Error() string {
	return fmt.Sprintf("API server answered %d: %s", e.code, e.Message)
}

// Code returns the HTTP status behind err, or 0.
func Code(err error) int {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.code
	}
	return 0
}
