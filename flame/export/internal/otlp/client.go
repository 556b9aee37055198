package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/net/http/httpguts"
	"google.golang.org/protobuf/proto"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// A Client makes single requests over OTLP/HTTP, as the OTEL_EXPORTER_OTLP_ variables say.
//
// The official one drops a URL's query, and keeps an answer's status and Retry-After to
// itself, so that its caller cannot tell which spans to send again, or when.
type Client struct {
	url      *url.URL
	header   http.Header
	http     *http.Client
	resource []*Attribute
}

// NewClient contacts nothing yet. As in any SDK, a setting that makes no sense gets a warning and its default.
func NewClient(address string, resource []*Attribute, warn func(string)) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the OTLP address must be an http or https URL, such as http://localhost:4318")
	}
	if strings.Trim(parsed.Path, "/") == "" {
		parsed.Path = "/v1/traces"
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
	if parsed.Scheme == "https" {
		transport.TLSClientConfig, err = tlsFromEnv()
		if err != nil {
			return nil, err
		}
	}
	return &Client{
		url:      parsed,
		header:   headerFromEnv(warn),
		http:     &http.Client{Transport: transport, Timeout: timeoutFromEnv(warn), CheckRedirect: checkRedirect},
		resource: resource,
	}, nil
}

// Host names the backend without the keys that the rest of its URL may hold.
func (c *Client) Host() string { return c.url.Host }

func headerFromEnv(warn func(string)) http.Header {
	header := http.Header{"User-Agent": {"brainflame"}}
	name, _ := setting("HEADERS")
	for key, value := range pairsIn(name, warn) {
		if httpguts.ValidHeaderFieldName(key) && httpguts.ValidHeaderFieldValue(value) {
			header.Set(key, value)
		} else {
			warn("an entry of " + name + " is no HTTP header, and is left out")
		}
	}

	header.Set("Content-Type", protobufType)
	name, protocol := setting("PROTOCOL")
	switch strings.ToLower(protocol) {
	case "", "http/protobuf":
	case "http/json":
		header.Set("Content-Type", jsonType)
	default:
		warn(fmt.Sprintf("%s is %q, but spans go as http/protobuf", name, protocol))
	}

	header.Del("Content-Encoding")
	name, compression := setting("COMPRESSION")
	switch strings.ToLower(compression) {
	case "", "none":
	case "gzip":
		header.Set("Content-Encoding", "gzip")
	default:
		warn(fmt.Sprintf("%s is %q, which is neither gzip nor none", name, compression))
	}
	return header
}

// timeoutFromEnv gives 0 for no limit.
func timeoutFromEnv(warn func(string)) time.Duration {
	name, value := setting("TIMEOUT")
	ms, err := strconv.ParseUint(value, 10, 32)
	if err == nil {
		return time.Duration(ms) * time.Millisecond
	}
	if value != "" {
		warn(fmt.Sprintf("%s is %q, which is no number of milliseconds", name, value))
	}
	return 10 * time.Second
}

func tlsFromEnv() (*tls.Config, error) {
	config := new(tls.Config)
	name, authorities := setting("CERTIFICATE")
	if authorities != "" {
		pem, err := os.ReadFile(authorities)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", name, authorities)
		}
	}
	certificateName, certificate := setting("CLIENT_CERTIFICATE")
	keyName, key := setting("CLIENT_KEY")
	if certificate != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certificateName, keyName, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// checkRedirect follows none that would lose the spans, as a 302's GET does, or take the
// headers' keys to another host or out of TLS.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	leavesTLS := first.Scheme == "https" && next.URL.Scheme != "https"
	if next.Method != http.MethodPost || next.URL.Hostname() != first.Hostname() || leavesTLS || len(earlier) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

// Post sends spans, once.
func (c *Client) Post(ctx context.Context, spans []*tracepb.Span) Answer {
	body, err := c.encode(spans)
	if err != nil {
		return Answer{Verdict: Refused, Cause: err.Error()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return answerToError(err)
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return answerToError(err)
	}
	defer response.Body.Close() //nolint:errcheck // read only
	return answerIn(response)
}

func (c *Client) encode(spans []*tracepb.Span) ([]byte, error) {
	body, err := c.marshal(spans)
	if err != nil || c.header.Get("Content-Encoding") == "" {
		return body, err
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(body) // Close gives any error
	err = zipper.Close()
	return zipped.Bytes(), err
}

func (c *Client) marshal(spans []*tracepb.Span) ([]byte, error) {
	if c.header.Get("Content-Type") == jsonType {
		body := RequestHead(c.resource)
		for i, span := range spans {
			if i > 0 {
				body = append(body, ',')
			}
			body = AppendSpan(body, span)
		}
		return append(body, RequestTail...), nil
	}
	// TracesData has a request's one field. The request's own type would link gRPC and its gateway.
	return proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource:   &resourcepb.Resource{Attributes: c.resource},
		ScopeSpans: []*tracepb.ScopeSpans{{Scope: &commonpb.InstrumentationScope{Name: scopeName}, Spans: spans}},
	}}})
}
