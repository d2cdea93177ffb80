//! Makes untrusted text safe to print on a terminal.

use textwrap::core::display_width;

/// The most columns that a line of output takes.
pub const WIDTH: usize = 100;

/// Makes text safe to print: line breaks and tabs become spaces, and characters that control a terminal
/// or reorder a line become visible escapes.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => safe.push(' '),
            _ if character.is_control() || is_invisible(character) => {
                safe.extend(character.escape_unicode());
            }
            _ => safe.push(character),
        }
    }
    safe
}

/// Bidirectional controls and zero-width characters.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
    )
}

/// Wraps safe text to [`WIDTH`] columns and indents all lines but the first. Ends with a line feed.
pub fn paragraph(text: &str) -> String {
    wrap("", "    ", text)
}

/// Like [`paragraph`], with `first` before the first line and `later` before the others.
pub fn wrap(first: &str, later: &str, text: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(first)
        .subsequent_indent(later)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&plain(text), options) + "\n"
}

/// Safe text of at most `width` columns. Longer text loses its middle, since ids differ at both ends.
pub fn shortened(text: &str, width: usize) -> String {
    let text = plain(text);
    if display_width(&text) <= width {
        return text;
    }
    let half = |characters: &mut dyn Iterator<Item = char>| {
        let mut used = 0;
        let fitting = characters.take_while(|character| {
            used += display_width(character.encode_utf8(&mut [0; 4]));
            2 * used < width
        });
        fitting.map(char::len_utf8).sum::<usize>()
    };
    let (start, end) = (half(&mut text.chars()), half(&mut text.chars().rev()));
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}
