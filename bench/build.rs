//! Generates the peers' types, for just the RPCs that are measured.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

const FILES: [&str; 3] =
    ["blitz/v1/turn.proto", "blitz/v1/session.proto", "blitz/v1/workspace.proto"];
const METHODS: [&str; 2] = ["RunTurn", "GetModel"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../proto");
    let mut set = protox::compile(FILES, ["../proto"])?;
    for file in set.file.iter_mut().filter(|file| !file.service.is_empty()) {
        file.source_code_info = None;
        file.enum_type.clear();
        file.message_type.retain(|message| {
            METHODS.iter().any(|m| message.name().starts_with(&format!("{m}Re")))
        });
        file.service[0].method.retain(|method| METHODS.contains(&method.name()));
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("set.bin"), set.encode_to_vec())?;
    let connect = connectrpc_build::Config::new().descriptor_set(out.join("set.bin")).files(&FILES);
    connect
        .generate_json(false)
        .emit_rerun_directives(false)
        .include_file("connect.rs")
        .compile()?;

    fs::create_dir_all(out.join("prost"))?;
    Ok(prost_build::Config::new().out_dir(out.join("prost")).compile_fds(set)?)
}
