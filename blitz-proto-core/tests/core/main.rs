//! Tests of the core through its public API, with bytes and time fed in by hand.

mod answers;
mod errors;
mod events;
mod payloads;
mod requests;
mod resuming;
mod steering;
mod streams;
mod support;
mod turns;
mod unary;
mod watches;
