package otlp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"
)

// DefaultAddresses are where SDKs send over HTTP and over gRPC unless they are told otherwise.
var DefaultAddresses = []string{"127.0.0.1:4318", "127.0.0.1:4317"}

// A Server takes both protocols on each of its ports.
type Server struct {
	listeners []net.Listener
	http      *http.Server
	// requests is held by each that is being answered.
	requests sync.RWMutex
}

// Bind takes all the addresses or none. It answers nothing until [Server.Serve].
func Bind(addresses []string) (*Server, error) {
	s := new(Server)
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			s.Close()
			return nil, explainBinding(address, err)
		}
		s.listeners = append(s.listeners, listener)
	}
	return s, nil
}

func explainBinding(address string, err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("cannot listen on %s: the port is in use, perhaps by a collector or another `brainflame listen`; "+
			"stop that, or choose another with --address HOST:PORT", address)
	}
	failure, isOfNetwork := errors.AsType[*net.OpError](err)
	if isOfNetwork {
		err = failure.Err
	}
	return fmt.Errorf("cannot listen on %s: %w", address, err)
}

// Addresses are those that it has got, which tells a port that was left to the system.
func (s *Server) Addresses() string {
	var addresses []string
	for _, listener := range s.listeners {
		addresses = append(addresses, listener.Addr().String())
	}
	return strings.Join(addresses, " and ")
}

// IsLoopback reports whether only this machine can reach it.
func (s *Server) IsLoopback() bool {
	for _, listener := range s.listeners {
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			return false
		}
	}
	return true
}

// Serve returns at once.
func (s *Server) Serve(in inbox) {
	r := newReceiver(in, s.IsLoopback())
	s.http = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			s.requests.RLock()
			defer s.requests.RUnlock()
			r.ServeHTTP(w, request)
		}),
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       10 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0), // of broken connections, which their clients know of
	}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	for _, listener := range s.listeners {
		go s.http.Serve(listener) //nolint:errcheck // it ends only with Close
	}
}

// Close gives the requests that are under way a moment to be answered. Afterwards none reaches the inbox.
func (s *Server) Close() {
	const grace = 500 * time.Millisecond
	if s.http != nil {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		_ = s.http.Shutdown(ctx) // whoever is cut off has had no answer, and knows
		_ = s.http.Close()
	}
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.requests.Lock()
}
