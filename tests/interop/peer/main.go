// The peer is a small Blitz service on connect-go with its default options, as the real one is.
// It prints "ready" once it listens, and exits when its stdin closes.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"blitzpeer/gen/blitz/v1/blitzv1connect"
)

func main() {
	socket := flag.String("socket", "", "the Unix socket to listen on")
	samples := flag.Bool("samples", false, "answer every RPC with a sample, and expect one")
	flag.Parse()

	service := &service{}
	mux := http.NewServeMux()
	if *samples {
		handleSamples(mux)
	} else {
		mux.Handle(blitzv1connect.NewSessionServiceHandler(service))
		mux.Handle(blitzv1connect.NewWorkspaceServiceHandler(service))
	}
	listener, err := net.Listen("unix", *socket)
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Handler: mux, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			service.connections.Add(1)
		}
	}}
	go func() { log.Fatal(server.Serve(listener)) }()
	fmt.Println("ready")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
}
