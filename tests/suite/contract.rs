//! One set of scenarios, on every transport, against the mock and against connect-go.

use std::time::Duration;

use blitz_tests::{Service, scenario_mock};
use blitz_transport_tokio::{
    Client, Code, ErrorKind, Event, HyperTransport, Options, Reason, ReasonData, Remote,
    SteerStatus, Turn, pb,
};
use hyper_util::{client::legacy, rt::TokioExecutor};

use crate::support::*;

async fn a_turn_streams_its_events(remote: Remote, _: Option<&mut Service>) {
    let (mut answer, mut seen) = (String::new(), Vec::new());
    let outcome = play(remote.turn("s", Turn::new("hello")), |event| match event {
        Event::Accepted => seen.push("accepted".into()),
        Event::Text(text) if text.is_new_answer() => answer += &text.text,
        Event::ToolCall(call) => seen.push(call.name.clone()),
        Event::ToolResult(tool) => seen.push(tool.result().to_json().unwrap().to_string()),
        _ => {}
    });
    assert_eq!(outcome.await.unwrap().output, "Hello, world.");
    assert_eq!(answer, "Hello, world.");
    assert_eq!(seen, ["accepted", "read_file", r#"{"lines":1}"#]);
}

async fn requests_wait_together_and_take_replies_in_any_order(
    remote: Remote,
    _: Option<&mut Service>,
) {
    let mut held = Vec::new();
    let outcome = play(remote.turn("s", Turn::new("hi")), |event| match event {
        Event::Approval(approval) => held.push(approval),
        Event::Question(question) => {
            question.answer("green");
            held.pop().unwrap().allow_once();
            assert_eq!(held.pop().unwrap().detail, "make");
        }
        _ => {}
    });
    assert_eq!(outcome.await.unwrap().output, "make=false install=true colour=green");
}

async fn steers_are_read_or_followed_up(remote: Remote, _: Option<&mut Service>) {
    let mut turn = remote.turn("s", Turn::new("steer"));
    let handle = turn.handle();
    handle.steer("early").unwrap();
    until(&mut turn, is_text).await;
    handle.steer("unread").unwrap();
    let mut last_request = Some(until(&mut turn, approval).await);
    handle.steer("late").unwrap();
    let outcome = play(turn, |event| {
        if matches!(event, Event::Steered(steered) if matches!(steered.status, SteerStatus::TooLate))
        {
            last_request.take();
        }
    });
    let outcome = outcome.await.unwrap();
    assert_eq!((&*outcome.output, handle.steer("over")), ("read early", Err("over".into())));
    let next = remote.run("s", outcome.follow_up().unwrap()).await.unwrap();
    assert_eq!(next.output, "accepted=true: unread\n\nlate");
}

async fn cancelling_or_dropping_stops_the_agent(remote: Remote, _: Option<&mut Service>) {
    for cancel in [true, false] {
        let mut turn = remote.turn("s", Turn::new("hang"));
        until(&mut turn, is_text).await;
        assert!(remote.client().release("/w").await.unwrap_err().is(Reason::TurnRunning));
        if cancel {
            turn.handle().cancel();
            assert_eq!(play(turn, drop).await.unwrap_err().code(), Code::Canceled);
        } else {
            drop(turn);
        }
        while remote.client().release("/w").await.is_err() {}
    }
    let mut texts = String::new();
    let outcome = play(remote.turn("s", Turn::new("next")), |event| {
        if let Event::Text(text) = event {
            texts += &text.text;
        }
    });
    assert_eq!(
        outcome.await.unwrap().output.repeat(2),
        texts,
        "nothing unread reaches the next turn"
    );
}

async fn calls_have_deadlines(remote: Remote, _: Option<&mut Service>) {
    let mut options = Options::default();
    options.calls.deadlines.slow = Some(Duration::from_millis(30));
    options.calls.deadlines.stream = Some(Duration::from_millis(30));
    let hasty = remote.client().with_options(options).attach("/w").await.unwrap();
    assert_eq!(hasty.compact("").await.unwrap_err().code(), Code::DeadlineExceeded);
    let error = play(hasty.turn("s", Turn::new("hang")), drop).await.unwrap_err();
    assert_eq!(error.code(), Code::DeadlineExceeded);
}

async fn errors_are_typed_by_every_route(remote: Remote, _: Option<&mut Service>) {
    let unary = remote.steer("s", "forbidden").await.unwrap_err();
    let finished = play(remote.turn("s", Turn::new("forbidden")), |event| panic!("{event:?}"))
        .await
        .unwrap_err();
    for error in [unary, finished] {
        assert_eq!(error.data(), Some(ReasonData::PromptBlocked { reason: "not here" }));
        assert_eq!(
            (error.code(), error.message()),
            (Code::PermissionDenied, "a hook blocked the prompt: not here")
        );
    }
    let end_stream = remote.run("s", Turn::new("hello").image("nope")).await.unwrap_err();
    assert!(end_stream.is(Reason::UnknownImage) && end_stream.metadata()["id"] == "nope");

    let limited = remote.run("s", Turn::new("fail").max_cost_usd(1.0)).await.unwrap_err();
    let outcome = limited.outcome().unwrap();
    assert!(
        limited.is(Reason::CostLimit) && outcome.output == "So far." && outcome.cost_usd() == 2.0
    );
    let missing = remote.call(pb::ListDirRequest::default()).await.unwrap_err();
    assert_eq!(missing.code(), Code::Unimplemented);
}

async fn large_messages_pass_up_to_the_limit(remote: Remote, _: Option<&mut Service>) {
    let mut len = 0;
    let outcome = play(remote.turn("s", Turn::new("large")), |event| {
        if let Event::ToolResult(tool) = event {
            len = tool.result().get("content").unwrap().unwrap().as_str().unwrap().len();
        }
    });
    outcome.await.unwrap();
    assert_eq!(len, 10 << 20);
    let prompt = "y".repeat(2 << 20);
    assert!(remote.run("s", Turn::new(&prompt)).await.unwrap().output.ends_with(&prompt));

    let mut options = Options::default();
    options.calls.limits.receive = 1 << 20;
    let frugal = remote.client().with_options(options).attach("/w").await.unwrap();
    let error = frugal.run("s", Turn::new("large")).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.message().contains("1048576"));
}

async fn connections_are_reused(remote: Remote, service: Option<&mut Service>) {
    let mut version = String::new();
    for _ in 0..50 {
        version = remote.call(pb::GetServiceInfoRequest {}).await.unwrap().version;
    }
    let accepted =
        service.unwrap().connections_accepted().unwrap_or_else(|| version.parse().unwrap());
    // hyper may open another while it is still returning one to its pool.
    assert!(accepted <= 5, "{accepted} connections");
}

async fn a_restarted_service_is_found_again(remote: Remote, service: Option<&mut Service>) {
    let mut turn = remote.turn("s", Turn::new("hang"));
    until(&mut turn, is_text).await;
    remote.model().await;
    service.unwrap().restart();
    let error = play(turn, drop).await.unwrap_err();
    assert!(error.code() == Code::Unavailable && error.message().contains("was lost"), "{error}");
    assert_eq!(error.outcome().unwrap().output, "Waiting.");
    assert_eq!(remote.run("s", Turn::new("hello")).await.unwrap().output, "Hello, world.");
}

fn current_thread<F: Future>(future: F) -> F::Output {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn multi_thread<F: Future>(future: F) -> F::Output {
    tokio::runtime::Runtime::new().unwrap().block_on(future)
}

fn on_tokio(service: &Service) -> Client {
    blitz_transport_tokio::builder().socket(service.socket()).client().unwrap()
}

fn on_async_io(service: &Service) -> Client {
    blitz_transport_async_std::builder().socket(service.socket()).client().unwrap()
}

fn on_hyper(service: &Service) -> Client {
    Client::new(HyperTransport::unix(service.socket()), Options::default())
}

fn on_hyperlocal(service: &Service) -> Client {
    let client = legacy::Client::builder(TokioExecutor::new()).build(hyperlocal::UnixConnector);
    let base = http::Uri::from(hyperlocal::Uri::new(service.path(), "/")).to_string();
    Client::new(HyperTransport::new(client, &base).unwrap(), Options::default())
}

macro_rules! contract {
    (anywhere: $($anywhere:ident)*; on_sockets: $($on_sockets:ident)*;) => {
        mod in_memory {
            use super::*;
            $(#[test]
            fn $anywhere() {
                let mock = scenario_mock();
                mock.block_on(super::$anywhere(attach(&mock).0, None));
            })*
        }
        contract!(@transports [$($anywhere)* $($on_sockets)*]);
    };
    (@transports $scenarios:tt) => {
        contract!(@on tokio_current_thread, current_thread, on_tokio, $scenarios);
        contract!(@on tokio_multi_thread, multi_thread, on_tokio, $scenarios);
        contract!(@on hyper, multi_thread, on_hyper, $scenarios);
        contract!(@on hyper_with_hyperlocal, current_thread, on_hyperlocal, $scenarios);
        contract!(@on under_async_std, async_std::task::block_on, on_async_io, $scenarios);
        contract!(@on under_smol, smol::block_on, on_async_io, $scenarios);
        contract!(@on bare_block_on, futures_executor::block_on, on_async_io, $scenarios);
    };
    (@on $name:ident, $block_on:path, $client:ident, [$($scenario:ident)*]) => {
        mod $name {
            use super::*;

            fn run(mut service: Service, scenario: impl AsyncFn(Remote, Option<&mut Service>)) {
                $block_on(async { scenario($client(&service).attach("/w").await.unwrap(), Some(&mut service)).await });
            }

            $(mod $scenario {
                #[test]
                fn mock() {
                    super::run(super::Service::mock(&super::scenario_mock()), super::$scenario);
                }

                #[test]
                #[ignore = "needs Go: run tests/interop/run"]
                fn connect_go() {
                    super::run(super::Service::go(&[]), super::$scenario);
                }
            })*
        }
    };
}

contract! {
    anywhere:
        a_turn_streams_its_events
        requests_wait_together_and_take_replies_in_any_order
        steers_are_read_or_followed_up
        cancelling_or_dropping_stops_the_agent
        calls_have_deadlines
        errors_are_typed_by_every_route
        large_messages_pass_up_to_the_limit;
    on_sockets:
        connections_are_reused
        a_restarted_service_is_found_again;
}
