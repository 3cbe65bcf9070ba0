// The connect-go client of the benchmark: client NAME SOCKET WORK COUNT.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"connectrpc.com/connect"

	pb "blitzpeer/gen/blitz/v1"
	"blitzpeer/gen/blitz/v1/blitzv1connect"
)

const baseURL = "http://localhost"

type sample struct {
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"`
	PeakKiB    int     `json:"peak_kib"`
	Checksum   uint64  `json:"checksum"`
	Output     string  `json:"output"`
}

func (s *sample) add(text string) {
	sum := s.Checksum
	for ; len(text) >= 8; text = text[8:] {
		// The compiler makes one load of this.
		sum += uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	}
	for i := range len(text) {
		sum += uint64(text[i])
	}
	s.Checksum = sum
}

func main() {
	name, socket, work, count := os.Args[2], os.Args[3], os.Args[4], must(strconv.Atoi(os.Args[5]))
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", socket)
	}}
	var options []connect.ClientOption
	if strings.HasSuffix(name, "best") {
		options = append(options, connect.WithAcceptCompression("gzip", nil, nil))
		transport.DisableCompression, transport.ReadBufferSize = true, 128<<10
		debug.SetGCPercent(400)
	}
	client := &http.Client{Transport: transport}

	var result sample
	cpuBefore, began := cpuSeconds(), time.Now()
	if work == "unary" {
		service := blitzv1connect.NewWorkspaceServiceClient(client, baseURL, options...)
		for range count {
			model := must(service.GetModel(context.Background(), connect.NewRequest(&pb.GetModelRequest{Workspace: "/w"}))).Msg
			result.add(model.Name)
			result.add(model.Provider)
		}
	} else {
		turn(blitzv1connect.NewSessionServiceClient(client, baseURL, options...), fmt.Sprint(work, " ", count), &result)
	}
	result.Seconds, result.CPUSeconds = time.Since(began).Seconds(), cpuSeconds()-cpuBefore
	_, peak, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	must(fmt.Sscan(peak, &result.PeakKiB))
	fmt.Println(string(must(json.Marshal(result))))
}

func turn(service blitzv1connect.SessionServiceClient, prompt string, result *sample) {
	ctx := context.Background()
	stream := must(service.RunTurn(ctx, connect.NewRequest(&pb.RunTurnRequest{Turn: &pb.Turn{Text: prompt}})))
	for stream.Receive() {
		switch event := stream.Msg().Event; kind := event.Kind.(type) {
		case *pb.TurnEvent_Text:
			result.add(event.Author)
			result.add(kind.Text.Text)
		case *pb.TurnEvent_ToolResult:
			result.add(event.Author)
			result.add(kind.ToolResult.Id)
			result.add(kind.ToolResult.Name)
			for key, value := range kind.ToolResult.Result.Fields {
				result.add(key)
				result.add(value.GetStringValue())
			}
		case *pb.TurnEvent_ApprovalRequest:
			approve := &pb.ApproveRequest{RequestId: kind.ApprovalRequest.RequestId, Decision: pb.Decision_DECISION_ONCE}
			must(service.Approve(ctx, connect.NewRequest(approve)))
		case *pb.TurnEvent_Finished:
			result.Output = kind.Finished.Output
		}
	}
	must(0, stream.Err())
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
