//! What is generated for messages beyond prost's own output.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use protox::prost_reflect::{FieldDescriptor, MessageDescriptor};

pub(crate) fn has_secret(message: &MessageDescriptor) -> bool {
    message.fields().any(|field| is_secret(&field))
}

/// `Debug` impls that leave out the value of each secret field.
pub(crate) fn redacting_debug(messages: &[&MessageDescriptor]) -> String {
    let mut code = String::new();
    for message in messages {
        let name = rust_name(message);
        let shown = message.fields().filter(|field| !is_secret(field));
        let fields: String =
            shown.map(|field| format!(".field({0:?}, &self.{0})", field.name())).collect();
        code += &format!(
            "impl std::fmt::Debug for {name} {{
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {{
                    f.debug_struct({name:?}){fields}.finish_non_exhaustive()
                }}
            }}\n"
        );
    }
    code
}

/// A `Shape` for each message.
pub(crate) fn shapes(messages: &[MessageDescriptor]) -> String {
    let mut code = String::new();
    for message in messages {
        let nested: String = message
            .fields()
            .filter_map(|field| {
                let inner = field.kind().as_message().filter(|m| messages.contains(m))?.clone();
                Some(format!("({}, &{}),", field.number(), shape_name(&inner)))
            })
            .collect();
        let size = match message.is_map_entry() {
            true => "MAP_ENTRY_SIZE".to_owned(),
            false => format!("size_of::<crate::pb::{}>()", rust_name(message)),
        };
        code += &format!(
            "pub(crate) static {}: Shape = Shape {{ size: {size}, nested: &[{nested}] }};\n",
            shape_name(message)
        );
    }
    code
}

pub(crate) fn rust_name(message: &MessageDescriptor) -> String {
    message.name().to_upper_camel_case()
}

pub(crate) fn shape_name(message: &MessageDescriptor) -> String {
    message.full_name().trim_start_matches("blitz.v1.").to_shouty_snake_case()
}

fn is_secret(field: &FieldDescriptor) -> bool {
    field.options().get_field_by_name("debug_redact").is_some_and(|v| v.as_bool() == Some(true))
}
