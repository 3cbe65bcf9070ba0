module blitzbench

go 1.26.0

require (
	blitzpeer v0.0.0
	connectrpc.com/connect v1.21.1
)

require google.golang.org/protobuf v1.36.12 // indirect

replace blitzpeer => ../../tests/interop/peer
