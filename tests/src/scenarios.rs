use std::{future::pending, time::Duration};

use blitz_transport_mock::{Agent, Fault, Mock, pb};
use futures_util::future::join3;
use serde_json::json;

/// A mock that acts out the same scenarios as the connect-go peer, by the prompt's first word.
pub fn scenario_mock() -> Mock {
    let mock = Mock::with_script(scenario);
    mock.block_prompts("forbidden", "not here");
    mock.inject::<pb::CompactRequest>(Fault::DelayResponse(Duration::MAX));
    mock
}

async fn scenario(agent: Agent) {
    match agent.prompt() {
        "hello" => {
            agent.think("A greeting is due.");
            agent.call_tool("read_file", json!({}), json!({"lines": 1}));
            agent.say("Hello, world.");
        }
        "hi" => {
            let colour = agent.ask("Which colour?", &[]);
            let (make, install, colour) =
                join3(agent.ask_to_run("make"), agent.ask_to_run("make install"), colour).await;
            agent.say(format!("make={make} install={install} colour={colour}"));
        }
        "secret" => {
            let question =
                pb::Question { question: "Passphrase?".into(), secret: true, ..Default::default() };
            agent.call_tool(
                "ask_user",
                json!({}),
                json!({"answer": agent.ask_question(question).await}),
            );
            agent.say("Unlocked.");
        }
        "steer" => {
            agent.wait_for_steering().await;
            agent.say(format!("read {}", agent.call_tool("wait", json!({}), json!({})).concat()));
            agent.wait_for_steering().await;
            agent.close_steering();
            agent.ask_to_run("finish").await;
        }
        "hang" => {
            agent.say("Waiting.");
            pending().await
        }
        "fail" => {
            agent.say("So far.");
            agent.spend(0, 0, 2.0);
        }
        "large" => {
            drop(agent.call_tool("read_file", json!({}), json!({"content": "x".repeat(10 << 20)})))
        }
        text => agent.say(format!("accepted={}: {text}", agent.turn().accepted)),
    }
}
