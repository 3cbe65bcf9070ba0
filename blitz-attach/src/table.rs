//! Listings, for people or as JSON.

use std::io::{self, Write};

use serde_json::Value;
use tabwriter::TabWriter;

use crate::{args::Format, escape};

const MAX_CELL: usize = 120;

/// Prints objects. A table has just these columns, and JSON has every key.
pub(crate) fn print(format: Format, columns: &[&str], rows: Vec<Value>) -> io::Result<()> {
    if format.json {
        return print_json(&rows.into());
    }
    let mut table = TabWriter::new(io::stdout());
    writeln!(table, "{}", columns.join("\t").to_uppercase())?;
    for row in rows {
        writeln!(
            table,
            "{}",
            columns.iter().map(|key| cell(&row[key])).collect::<Vec<_>>().join("\t")
        )?;
    }
    table.flush()
}

/// Prints one object, with a line for each of these keys unless as JSON.
pub(crate) fn print_one(format: Format, keys: &[&str], object: &Value) -> io::Result<()> {
    if format.json {
        return print_json(object);
    }
    let mut table = TabWriter::new(io::stdout());
    keys.iter().try_for_each(|key| writeln!(table, "{key}\t{}", cell(&object[key])))?;
    table.flush()
}

pub(crate) fn time(timestamp: Option<blitz_transport_tokio::pb::Timestamp>) -> Value {
    timestamp
        .map(|mut time| {
            time.nanos = 0;
            time.to_string()
        })
        .into()
}

fn print_json(json: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape::json(&json.to_string()))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(cell).collect::<Vec<_>>().join(", ")
        }
        Value::String(text) if !text.is_empty() => escape::brief(text, MAX_CELL),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => "-".into(),
    }
}
