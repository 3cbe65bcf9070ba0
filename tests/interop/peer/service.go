package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"connectrpc.com/connect"

	pb "blitzpeer/gen/blitz/v1"
	"blitzpeer/gen/blitz/v1/blitzv1connect"
)

type service struct {
	blitzv1connect.UnimplementedSessionServiceHandler
	blitzv1connect.UnimplementedWorkspaceServiceHandler
	connections, ids atomic.Int64
	// The *turn of each session, and the reply channel of each waiting request.
	turns, waiting sync.Map
}

func refusal(code connect.Code, info *pb.ErrorInfo) error {
	err := connect.NewError(code, errors.New(info.Message))
	detail, detailErr := connect.NewErrorDetail(info)
	if detailErr != nil {
		return detailErr
	}
	err.AddDetail(detail)
	return err
}

func veto(text string) *pb.ErrorInfo {
	if !strings.Contains(text, "forbidden") {
		return nil
	}
	return &pb.ErrorInfo{
		Reason:   "PROMPT_BLOCKED",
		Message:  "a hook blocked the prompt: not here",
		Metadata: map[string]string{"reason": "not here"},
	}
}

func (s *service) GetModel(context.Context, *connect.Request[pb.GetModelRequest]) (*connect.Response[pb.GetModelResponse], error) {
	return connect.NewResponse(&pb.GetModelResponse{Name: "peer-1", Provider: "peer"}), nil
}

// GetServiceInfo gives the number of connections accepted in place of a version.
func (s *service) GetServiceInfo(context.Context, *connect.Request[pb.GetServiceInfoRequest]) (*connect.Response[pb.GetServiceInfoResponse], error) {
	return connect.NewResponse(&pb.GetServiceInfoResponse{Version: fmt.Sprint(s.connections.Load())}), nil
}

func (s *service) CloseWorkspace(context.Context, *connect.Request[pb.CloseWorkspaceRequest]) (*connect.Response[pb.CloseWorkspaceResponse], error) {
	for range s.turns.Range {
		return nil, refusal(connect.CodeFailedPrecondition, &pb.ErrorInfo{Reason: "TURN_RUNNING", Message: "a turn is running"})
	}
	return connect.NewResponse(&pb.CloseWorkspaceResponse{}), nil
}

func (s *service) OpenSession(context.Context, *connect.Request[pb.OpenSessionRequest]) (*connect.Response[pb.OpenSessionResponse], error) {
	session := &pb.SessionInfo{Id: fmt.Sprint("session-", s.ids.Add(1)), Agent: "blitz"}
	return connect.NewResponse(&pb.OpenSessionResponse{Session: session}), nil
}

// Compact never answers.
func (s *service) Compact(ctx context.Context, _ *connect.Request[pb.CompactRequest]) (*connect.Response[pb.CompactResponse], error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (s *service) RunTurn(ctx context.Context, request *connect.Request[pb.RunTurnRequest], stream *connect.ServerStream[pb.RunTurnResponse]) error {
	prompt := request.Msg.Turn
	for _, id := range prompt.GetImageIds() {
		info := &pb.ErrorInfo{Reason: "UNKNOWN_IMAGE", Message: "there is no such image", Metadata: map[string]string{"id": id}}
		return refusal(connect.CodeNotFound, info)
	}
	t := &turn{service: s, ctx: ctx, stream: stream, steered: make(chan struct{}, 1)}
	s.turns.Store(request.Msg.SessionId, t)
	defer s.turns.CompareAndDelete(request.Msg.SessionId, t)
	t.run(prompt)
	return ctx.Err()
}

func (s *service) Steer(_ context.Context, request *connect.Request[pb.SteerRequest]) (*connect.Response[pb.SteerResponse], error) {
	if info := veto(request.Msg.Text); info != nil {
		return nil, refusal(connect.CodePermissionDenied, info)
	}
	if t, ok := s.turns.Load(request.Msg.SessionId); !ok || !t.(*turn).steer(request.Msg.Text) {
		return nil, refusal(connect.CodeFailedPrecondition, &pb.ErrorInfo{Reason: "STEER_TOO_LATE", Message: "too late"})
	}
	return connect.NewResponse(&pb.SteerResponse{}), nil
}

func (s *service) Approve(_ context.Context, request *connect.Request[pb.ApproveRequest]) (*connect.Response[pb.ApproveResponse], error) {
	return connect.NewResponse(&pb.ApproveResponse{}), s.resolve(request.Msg.RequestId, reply{decision: request.Msg.Decision})
}

func (s *service) Answer(_ context.Context, request *connect.Request[pb.AnswerRequest]) (*connect.Response[pb.AnswerResponse], error) {
	return connect.NewResponse(&pb.AnswerResponse{}), s.resolve(request.Msg.RequestId, reply{text: request.Msg.Answer})
}

func (s *service) resolve(id string, r reply) error {
	waiter, ok := s.waiting.LoadAndDelete(id)
	if !ok {
		return refusal(connect.CodeNotFound, &pb.ErrorInfo{Reason: "UNKNOWN_REQUEST", Message: "no such request is waiting"})
	}
	waiter.(chan reply) <- r
	return nil
}
