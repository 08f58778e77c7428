//! The engine's values as wire messages.

use readledger_engine::{self as engine, Class, Label, Span};
use readledger_proto::FilePath;
use readledger_proto::refusal::{Code, Refusal};
use readledger_proto::reply::{Clip, Cut, Excerpt, Line, LineRange};

pub fn refuse(code: Code, message: impl Into<String>) -> Box<Refusal> {
    Box::new(Refusal::new(code, message.into(), None, Vec::new()))
}

/// Names the batch item at fault, as `noun` and its number from 1.
pub fn in_item(mut refusal: Box<Refusal>, noun: Option<&str>, item: usize) -> Box<Refusal> {
    refusal.item = Some(item as u32);
    if let Some(noun) = noun {
        refusal.message = format!("{noun} {}, {}", item + 1, refusal.message);
    }
    refusal
}

pub fn refusal(path: &FilePath, refusal: &engine::Refusal, noun: Option<&str>) -> Box<Refusal> {
    let code = match refusal.cause.class() {
        Class::StaleRead => Code::STALE_READ,
        Class::FileNotRead => Code::FILE_NOT_READ,
        Class::StringNotFound => Code::STRING_NOT_FOUND,
        Class::AmbiguousMatch => Code::AMBIGUOUS_MATCH,
        Class::AmbiguousLine => Code::AMBIGUOUS_LINE,
        Class::UnknownId => Code::UNKNOWN_ID,
        Class::InvalidRequest => Code::INVALID_REQUEST,
        Class::Encoding => Code::ENCODING,
        Class::OverLimit => Code::OVER_LIMIT,
        Class::NothingToUndo => Code::NOTHING_TO_UNDO,
        Class::UndoConflict => Code::UNDO_CONFLICT,
    };
    let mut wire = refuse(code, format!("{path}: {refusal}"));
    let shown = &refusal.excerpt;
    wire.excerpts.extend((!shown.lines.is_empty() || !shown.cuts.is_empty()).then(|| excerpt(path, shown)));
    refusal.item.into_iter().fold(wire, |wire, item| in_item(wire, noun, item))
}

pub fn lines(excerpt: &engine::Excerpt) -> Vec<Line> {
    let lines = excerpt.lines.iter().map(|shown| {
        let whole = excerpt.text.line(shown.line);
        let id = match shown.label {
            Label::Id(id) => Some(id.spelt()),
            Label::Witness(witness) => Some(witness.to_string()),
            Label::None => None,
        };
        let chars = |text: &str| text.chars().count() as u32;
        let clip = (!excerpt.is_whole(shown))
            .then(|| Clip::new(chars(&whole[..shown.part.start]), chars(&whole[shown.part.end..])));
        Line::new(shown.line as u32 + 1, id, whole[shown.part.clone()].to_owned(), clip)
    });
    lines.collect()
}

pub fn excerpt(path: &FilePath, excerpt: &engine::Excerpt) -> Excerpt {
    let cuts = excerpt.cuts.iter().map(|&(at, count)| Cut::new(at as u32, count as u32));
    Excerpt::new(path.clone(), lines(excerpt), cuts.collect())
}

pub fn range(span: Span) -> LineRange {
    LineRange::new(span.start as u32 + 1, span.end as u32)
}

/// At least what a name or a note takes in the text of a reply, where control characters are escaped.
pub fn text_bytes(text: &str) -> usize {
    text.escape_debug().map(char::len_utf8).sum()
}

/// At least what a path takes in the text of a reply.
pub fn path_bytes(path: &FilePath) -> usize {
    let bytes = path.as_path().as_os_str().as_encoded_bytes();
    2 + if bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) { bytes.len() } else { path.to_string().len() }
}
