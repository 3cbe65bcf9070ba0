//! Tests that span the crates. Those that need Go are ignored unless `tests/interop/run` runs them.

mod contract;
mod every_rpc;
mod mock;
mod operations;
mod requirements;
mod running;
mod simulation;
mod sockets;
mod support;
mod tape_files;
mod tapes;
