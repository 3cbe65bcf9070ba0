//! Compiles the protos into message types and the method table, without `protoc`.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros, reason = "a build script does I/O")]

mod messages;
mod methods;

use std::{env, error::Error, fs, path::PathBuf};

use prost_types::field_descriptor_proto::Type;

const FILES: [&str; 6] = ["turn", "session", "workspace", "file", "config", "worker"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(FILES.map(|name| format!("blitz/v1/{name}.proto")))?;

    let pool = compiler.descriptor_pool();
    let ours: Vec<_> = pool.all_messages().filter(|m| m.package_name() == "blitz.v1").collect();
    let secretive: Vec<_> = ours.iter().filter(|m| messages::has_secret(m)).collect();
    fs::write(out.join("debug.rs"), messages::redacting_debug(&secretive))?;
    fs::write(out.join("shapes.rs"), messages::shapes(&ours))?;
    fs::write(out.join("methods.rs"), methods::table(&pool))?;

    let mut config = prost_build::Config::new();
    config.btree_map(["."]).bytes(["."]);
    config.skip_debug(secretive.iter().map(|message| format!(".{}", message.full_name())));

    // A message and a byte string look alike on the wire, so tool payloads can stay undecoded.
    let mut files = compiler.file_descriptor_set();
    let declared = files.file.iter_mut().flat_map(|file| &mut file.message_type);
    for field in declared.flat_map(|message| &mut message.field) {
        if field.type_name() == ".google.protobuf.Struct" {
            field.set_type(Type::Bytes);
            field.type_name = None;
        }
    }
    config.compile_fds(files)?;

    let descriptors = compiler.include_source_info(false).encode_file_descriptor_set();
    Ok(fs::write(out.join("descriptors.bin"), descriptors)?)
}
