//! Keeping text from the agent from acting on the terminal, or hiding from the reader.

use std::fmt::Write;

/// For answers and messages: keeps lines, tabs, and the joiners and spaces that writing needs.
pub(crate) fn prose(text: &str) -> String {
    let harmless = |c: char| {
        matches!(c, '\n' | '\t' | '\u{200c}' | '\u{200d}' | '\u{a0}' | '\u{202f}' | '\u{3000}')
    };
    visible(&text.replace("\r\n", "\n"), harmless)
}

/// For one line of what a person approves or picks from: nothing in it is invisible.
pub(crate) fn exact(text: &str) -> String {
    visible(text, |_| false)
}

/// As `exact`, cut to about `width` characters.
pub(crate) fn brief(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((end, _)) => exact(&text[..end]) + "…",
        None => exact(text),
    }
}

/// For a line of a command or a diff, where a tab is only indentation.
pub(crate) fn code(text: &str) -> String {
    visible(text, |c| c == '\t')
}

/// JSON with the same meaning, and nothing that a terminal would act on.
pub(crate) fn json(text: &str) -> String {
    replace(text, is_printable, |c, out| {
        for unit in c.encode_utf16(&mut [0; 2]) {
            write!(out, "\\u{unit:04x}").expect("a string takes any text");
        }
    })
}

fn visible(text: &str, harmless: impl Fn(char) -> bool) -> String {
    replace(text, |c| harmless(c) || is_printable(c), |c, out| out.extend(c.escape_default()))
}

fn replace(text: &str, keep: impl Fn(char) -> bool, escape: impl Fn(char, &mut String)) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if keep(c) { out.push(c) } else { escape(c, &mut out) }
    }
    out
}

fn is_printable(c: char) -> bool {
    // The standard library knows which characters draw nothing. After a letter it lets accents pass.
    if c.is_ascii() {
        !c.is_ascii_control()
    } else {
        format!("a{c}").escape_debug().nth(1) == Some(c)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_invisible_characters_are_spelt_out() {
        let sly = "rm -rf ~\x1b[2K\rls\u{202e}\u{200b}\u{9b}\n";
        assert_eq!(exact(sly), r"rm -rf ~\u{1b}[2K\rls\u{202e}\u{200b}\u{9b}\n");
        assert_eq!(prose(sly), "rm -rf ~\\u{1b}[2K\\rls\\u{202e}\\u{200b}\\u{9b}\n");
        assert_eq!(json("\"\u{9b}\u{e0001}é\""), r#""\u009b\udb40\udc01é""#);
    }

    #[test]
    fn writing_in_any_script_is_left_alone() {
        let text = "cafe\u{301} नमस्ते 日本語 👩‍💻 \\n\t\"'\n";
        assert_eq!(prose(text), text);
        assert_eq!(brief("日本語", 2), "日本…");
    }
}
