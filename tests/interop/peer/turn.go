package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/structpb"

	pb "blitzpeer/gen/blitz/v1"
)

type reply struct {
	decision pb.Decision
	text     string
}

// A turn's methods are those of the mock's Agent, so that the scenarios read alike.
type turn struct {
	service *service
	ctx     context.Context
	stream  *connect.ServerStream[pb.RunTurnResponse]
	steered chan struct{}
	result  pb.TurnFinished

	mutex    sync.Mutex
	steering bool
	queue    []string
}

func (t *turn) run(prompt *pb.Turn) {
	if !prompt.GetAccepted() {
		t.result.Error = veto(prompt.GetText())
	}
	if t.result.Error == nil {
		t.setSteering(true)
		t.emit(&pb.TurnEvent{Kind: &pb.TurnEvent_Accepted{Accepted: &pb.Accepted{}}})
		scenario(t, prompt)
		t.setSteering(false)
	}
	if t.ctx.Err() != nil {
		return
	}
	t.result.Leftover = t.readSteers()
	t.emit(&pb.TurnEvent{Kind: &pb.TurnEvent_Finished{Finished: &t.result}})
}

func (t *turn) emit(event *pb.TurnEvent) {
	event.Author = "blitz"
	t.mutex.Lock()
	defer t.mutex.Unlock()
	// A failure means that the client has gone, which also cancels the context.
	_ = t.stream.Send(&pb.RunTurnResponse{Event: event})
}

func (t *turn) text(text *pb.Text) {
	t.emit(&pb.TurnEvent{Kind: &pb.TurnEvent_Text{Text: text}})
}

func (t *turn) say(text string) {
	for word := range strings.SplitAfterSeq(text, " ") {
		t.text(&pb.Text{Text: word, Partial: true})
	}
	t.text(&pb.Text{Text: text, Repeat: true})
	t.result.Output += text
}

func (t *turn) callTool(name string, result map[string]any) []string {
	payload, err := structpb.NewStruct(result)
	if err != nil {
		log.Fatal(err)
	}
	id := fmt.Sprint("call_", t.service.ids.Add(1))
	t.emit(&pb.TurnEvent{Kind: &pb.TurnEvent_ToolCall{ToolCall: &pb.ToolCall{Id: id, Name: name}}})
	t.emit(&pb.TurnEvent{Kind: &pb.TurnEvent_ToolResult{ToolResult: &pb.ToolResult{Id: id, Name: name, Result: payload}}})
	return t.readSteers()
}

// request sends the event that build makes, and gives a function that waits for its reply.
func (t *turn) request(build func(id string) *pb.TurnEvent) func() reply {
	id, waiter := fmt.Sprintf("%024x", t.service.ids.Add(1)), make(chan reply, 1)
	t.service.waiting.Store(id, waiter)
	t.emit(build(id))
	return func() reply {
		defer t.service.waiting.Delete(id)
		select {
		case r := <-waiter:
			return r
		case <-t.ctx.Done():
			return reply{}
		}
	}
}

func (t *turn) askToRun(command string) func() bool {
	wait := t.request(func(id string) *pb.TurnEvent {
		request := &pb.ApprovalRequest{RequestId: id, Tool: "shell", Kind: pb.ActionKind_ACTION_KIND_COMMAND, Detail: command}
		return &pb.TurnEvent{Kind: &pb.TurnEvent_ApprovalRequest{ApprovalRequest: request}}
	})
	return func() bool { return wait().decision > pb.Decision_DECISION_DENY }
}

func (t *turn) ask(text string, secret bool) func() reply {
	return t.request(func(id string) *pb.TurnEvent {
		return &pb.TurnEvent{Kind: &pb.TurnEvent_Question{Question: &pb.Question{RequestId: id, Question: text, Secret: secret}}}
	})
}

func (t *turn) setSteering(open bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.steering = open
}

func (t *turn) steer(text string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.steering {
		t.queue = append(t.queue, text)
		select {
		case t.steered <- struct{}{}:
		default:
		}
	}
	return t.steering
}

func (t *turn) waitForSteering() {
	select {
	case <-t.steered:
	case <-t.ctx.Done():
	}
}

func (t *turn) readSteers() (read []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	read, t.queue = t.queue, nil
	return read
}
