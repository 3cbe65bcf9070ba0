//! A front end's approval policy, and its unit test, which needs no runtime and no service.

use blitz_transport_mock::{Decision, Ui};

/// Allows the test suite to be run, and nothing else.
pub fn policy() -> Ui {
    Ui::default().approver(|request| async move {
        let harmless = request.detail == "cargo test" && !request.needs_person();
        Ok(if harmless { Decision::Once } else { Decision::Deny })
    })
}

#[test]
fn only_the_tests_may_run() {
    use blitz_transport_mock::{Mock, Turn};

    let mock = Mock::with_script(|agent| async move {
        let tests = agent.ask_to_run("cargo test").await;
        let push = agent.ask_to_run("git push --force").await;
        agent.say(format!("tests: {tests}, push: {push}"));
    });
    let remote = mock.block_on(mock.attach("/project")).unwrap();
    remote.set_ui(policy());
    let outcome = mock.block_on(remote.run("s", Turn::new("ship it"))).unwrap();
    assert_eq!(outcome.output, "tests: true, push: false");
}
