package main

import (
	"maps"
	"net/http"
	"time"

	"terraform-resource/internal/testenv"
	"terraform-resource/test/harness"
)

// backend is where a case keeps its states.
type backend struct {
	harness.Backend
	kind     string
	settings harness.Map
	proxy    *harness.Proxy
}

func (b *bench) startS3() backend {
	server := testenv.StartS3(b)
	proxy := b.startProxy(server.Handler)
	states := harness.Backend{
		Stored: func(workspace string) ([]byte, bool) { return server.Get(harness.S3Key(workspace)) },
		Store:  func(workspace string, state []byte) { server.Put(harness.S3Key(workspace), state) },
	}
	return backend{states, "s3", testenv.S3BackendConfig(proxy.URL, testenv.Terraform), proxy}
}

// startAzure also adds to the environment, since Azure's host is reached through a proxy, over TLS.
func (b *bench) startAzure() backend {
	server := testenv.StartAzure(b)
	proxy := b.startProxy(server.Handler)
	maps.Copy(b.env, server.StartTunnel(proxy, http.NotFoundHandler()))
	return backend{harness.Backend{Stored: server.Get, Store: server.Put}, "azurerm", server.BackendConfig(), proxy}
}

// startProxy adds the case's latency to a server, and counts what it sends.
func (b *bench) startProxy(server http.Handler) *harness.Proxy {
	return harness.StartProxy(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(b.latency)
		server.ServeHTTP(harness.CountingWriter{ResponseWriter: w, Sent: &b.sent}, r)
	}))
}
