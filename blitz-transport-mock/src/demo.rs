//! A script to show.

use serde_json::json;

use crate::Agent;

const DIFF: &str = "\
--- a/src/lib.rs
+++ b/src/lib.rs
@@ -1,3 +1,3 @@
 pub fn add(a: i32, b: i32) -> i32 {
-    a - b
+    a + b
 }
";

/// A short turn for [`Mock::with_script`](crate::Mock::with_script): a tool call, an approval with
/// a diff, and an answer that depends on the decision. It ignores the prompt, and touches no file.
pub async fn demo(agent: Agent) {
    agent.think("The test output should say what is wrong.");
    let failure = json!({"exit_code": 101, "output": "adds_two_numbers: left 0, right 4"});
    agent.call_tool("shell", json!({"command": "cargo test"}), failure);
    agent.spend(1200, 80, 0.0048);
    if agent.ask_to_write("src/lib.rs", DIFF).await {
        agent.call_tool("edit_file", json!({"path": "src/lib.rs"}), json!({"changed": true}));
        agent.say("`add` was subtracting. I changed `a - b` to `a + b`, and the test now passes.");
    } else {
        agent.say(
            "`add` subtracts where it should add. The edit was denied, so the test still fails.",
        );
    }
    agent.spend(1400, 40, 0.0048);
}
