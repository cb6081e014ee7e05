package direct

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/oauth2"
)

// reason is an error in this package's own words, and so free of secrets.
type reason string

func (r reason) Error() string { return string(r) }

// status is an unwelcome HTTP status.
type status int

func (s status) Error() string       { return fmt.Sprintf("the server answered HTTP %d", int(s)) }
func (s status) HTTPStatusCode() int { return int(s) }

// codedStatus adds the service's own name for the error.
type codedStatus struct {
	status
	code string
}

func (c codedStatus) ErrorCode() string { return c.code }

// noCredentials marks a failure that came before the backend was asked.
func noCredentials(err error) error { return reason("no credentials: " + describe(err)) }

// explain makes the error that callers see. Libraries and servers quote URLs,
// connection strings and tokens, so none of their text is kept.
func explain(ctx context.Context, backend string, err error) error {
	switch {
	case errors.Is(err, ErrAbsent):
		return ErrAbsent
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return failure{backend + ": " + describe(err), mayPass(err)}
}

// failure is what explain makes.
type failure struct {
	text    string
	mayPass bool
}

func (f failure) Error() string { return f.text }

// MayPass reports whether an error is trouble with the connection or the server, which another try may not meet.
func MayPass(err error) bool {
	explained, _ := errors.AsType[failure](err)
	return explained.mayPass
}

func mayPass(err error) bool {
	switch code := statusOf(err); {
	case code == 0:
		_, brokeOff := errors.AsType[*net.OpError](err)
		return brokeOff || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	case code >= http.StatusInternalServerError:
		return code != http.StatusNotImplemented
	default:
		return code == http.StatusRequestTimeout || code == http.StatusTooManyRequests
	}
}

// statusOf returns the HTTP status of the answer that an error is about, or 0.
func statusOf(err error) int {
	if azure, is := errors.AsType[*azcore.ResponseError](err); is {
		return azure.StatusCode
	}
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

func describe(err error) string {
	var (
		own         reason
		database    *pgconn.PgError
		token       *oauth2.RetrieveError
		azure       *azcore.ResponseError
		entra       *azidentity.AuthenticationFailedError
		certificate *tls.CertificateVerificationError
		authority   x509.UnknownAuthorityError
		lookup      *net.DNSError
		network     net.Error
		errno       syscall.Errno
		response    interface{ HTTPStatusCode() int }
		service     interface{ ErrorCode() string }
	)
	switch {
	case errors.As(err, &own):
		return string(own)
	case errors.As(err, &database):
		return "the server answered SQLSTATE" + errorCode(database.Code)
	case errors.As(err, &token) && token.Response != nil:
		return status(token.Response.StatusCode).Error()
	case errors.As(err, &azure):
		return status(azure.StatusCode).Error() + errorCode(azure.ErrorCode)
	case errors.As(err, &entra) && entra.RawResponse != nil:
		return status(entra.RawResponse.StatusCode).Error()
	case errors.As(err, &certificate), errors.As(err, &authority):
		return "the server's certificate is not trusted"
	case errors.As(err, &lookup):
		return "the host name does not resolve"
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		return "timed out"
	case errors.As(err, &errno):
		return errno.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection closed early"
	case errors.As(err, &response) && response.HTTPStatusCode() != 0:
		text := status(response.HTTPStatusCode()).Error()
		if errors.As(err, &service) {
			text += errorCode(service.ErrorCode())
		}
		return text
	}
	return "the request failed"
}

// errorCode returns " code" if it looks like a word or a SQLSTATE.
func errorCode(code string) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	word := code != "" && len(code) <= 32 && strings.Trim(code, letters) == ""
	sqlState := len(code) == 5 && strings.Trim(code, letters+"0123456789") == ""
	if !word && !sqlState {
		return ""
	}
	return " " + code
}
