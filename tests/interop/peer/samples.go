package main

import (
	"context"
	"fmt"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

type dynamic = dynamicpb.Message

// handleSamples serves every RPC. It refuses any request but the sample, and answers with one.
func handleSamples(mux *http.ServeMux) {
	protoregistry.GlobalFiles.RangeFilesByPackage("blitz.v1", func(file protoreflect.FileDescriptor) bool {
		for s := range file.Services().Len() {
			methods := file.Services().Get(s).Methods()
			for m := range methods.Len() {
				method := methods.Get(m)
				path := fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
				mux.Handle(path, sampleHandler(path, method))
			}
		}
		return true
	})
}

func sampleHandler(path string, method protoreflect.MethodDescriptor) http.Handler {
	typed := connect.WithRequestInitializer(func(_ connect.Spec, message any) error {
		*message.(*dynamic) = *dynamicpb.NewMessage(method.Input())
		return nil
	})
	check := func(request *connect.Request[dynamic]) error {
		if !proto.Equal(request.Msg, sample(method.Input())) {
			return connect.NewError(connect.CodeInvalidArgument, fmt.Errorf("not the sample: %v", request.Msg))
		}
		return nil
	}
	if method.IsStreamingServer() {
		return connect.NewServerStreamHandler(path, func(_ context.Context, request *connect.Request[dynamic], stream *connect.ServerStream[dynamic]) error {
			if err := check(request); err != nil {
				return err
			}
			return stream.Send(sample(method.Output()))
		}, typed)
	}
	return connect.NewUnaryHandler(path, func(_ context.Context, request *connect.Request[dynamic]) (*connect.Response[dynamic], error) {
		return connect.NewResponse(sample(method.Output())), check(request)
	}, typed)
}

// sample sets every field, and the first of a oneof, from the field's name or number.
func sample(descriptor protoreflect.MessageDescriptor) *dynamic {
	message := dynamicpb.NewMessage(descriptor)
	for i := range descriptor.Fields().Len() {
		field := descriptor.Fields().Get(i)
		switch oneof := field.ContainingOneof(); {
		case oneof != nil && oneof.Fields().Get(0) != field:
		case field.IsMap():
			message.Mutable(field).Map().Set(value(field.MapKey()).MapKey(), value(field.MapValue()))
		case field.IsList():
			message.Mutable(field).List().Append(value(field))
		default:
			message.Set(field, value(field))
		}
	}
	return message
}

func value(field protoreflect.FieldDescriptor) protoreflect.Value {
	switch number := field.Number(); field.Kind() {
	case protoreflect.MessageKind:
		return protoreflect.ValueOfMessage(sample(field.Message()))
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(field.Enum().Values().Len() - 1))
	case protoreflect.StringKind:
		return protoreflect.ValueOf(string(field.Name()))
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(field.Name()))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(true)
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(float64(number))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(int32(number))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(int64(number))
	default:
		return protoreflect.ValueOf(uint64(number))
	}
}
