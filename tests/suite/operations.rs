//! The methods of `Remote` that put arguments into a request put each in the right field.

use blitz_transport_mock::{Mock, attach_http, pb};
use serde_json::{Value, json};

use crate::tapes::record;

macro_rules! sends {
    ($($method:ident($($argument:expr),*) => $rpc:literal $request:tt,)*) => {
        #[test]
        fn each_operation_sends_its_request() {
            $({
                let (_, tape) = record(&Mock::new(), async |recorder| {
                    let _ = attach_http(recorder, "/w").await.unwrap().$method($($argument),*).await;
                });
                let mut lines = tape.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
                let sent = &lines.find(|line| line["send"]["call"] == 2).unwrap()["send"];
                let mut expected = json!($request);
                expected["workspace"] = "/w".into();
                assert_eq!((sent["path"].as_str().unwrap().rsplit('/').next(), &sent["request"]), (Some($rpc), &expected));
            })*
        }
    };
}

sends! {
    list_sessions(true) => "ListSessions" {"all": true},
    load_session("a") => "LoadSession" {"ref": "a"},
    save_snapshot("a", true) => "SaveSnapshot" {"name": "a", "force": true},
    fork_session(2) => "ForkSession" {"turn": 2},
    export_session("a") => "ExportSession" {"sessionId": "a"},
    session_usage("a") => "GetUsage" {"sessionId": "a"},
    context() => "GetUsage" {"parts": true},
    compact("a") => "Compact" {"focus": "a"},
    set_goal("a") => "SetGoal" {"condition": "a"},
    undo(true) => "Undo" {"force": true},
    rewind(3, "code", true) => "Rewind" {"index": 3, "mode": "code", "force": true},
    session_diff() => "GetDiff" {},
    git_diff(true) => "GetDiff" {"git": true, "color": true},
    add_memory("a") => "AddMemory" {"text": "a"},
    forget_note("a") => "ForgetNote" {"name": "a"},
    set_locale("fr") => "SetLocale" {"input": "fr"},
    set_permission_mode("plan") => "SetPermissionMode" {"mode": "plan"},
    add_permission_rule("deny", "a", None) => "AddPermissionRule" {"effect": "deny", "rule": "a"},
    add_permission_rule("ask", "a", Some("global")) => "AddPermissionRule" {"effect": "ask", "rule": "a", "save": true, "scope": "global"},
    remove_permission_rule("a", Some("workspace")) => "RemovePermissionRule" {"rule": "a", "save": true, "scope": "workspace"},
    revoke_approvals(vec!["a".into()]) => "RevokeApprovals" {"keys": ["a"]},
    clear_approvals() => "RevokeApprovals" {"all": true},
    search(pb::SearchWorkspaceRequest { query: "a".into(), ..Default::default() }) => "SearchWorkspace" {"query": "a"},
    search_session("a") => "SearchSession" {"terms": "a"},
    search_web("a") => "SearchWeb" {"terms": "a"},
    search_skills("a") => "ListSkills" {"query": "a"},
    skill("a") => "GetSkill" {"name": "a"},
    remove_env("a") => "RemoveEnv" {"key": "a"},
    pin_model("a", "b") => "PinModel" {"agent": "a", "ref": "b"},
    unpin_model("a") => "UnpinModel" {"agent": "a"},
    model_settings("a") => "GetModelSettings" {"ref": "a"},
    update_model_settings("a", true, Vec::new()) => "UpdateModelSettings" {"ref": "a", "reset": true},
    set("effort", "low") => "SetSetting" {"key": "effort", "value": "low"},
}
