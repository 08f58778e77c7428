//! Values as models really send them. A form is accepted wherever it can mean only one thing.

use std::borrow::Cow;

use serde_json::{Map, Value};

/// What is wrong with a call.
#[derive(Debug)]
pub(super) struct Problem {
    /// A sentence without its full stop.
    pub text: String,
    /// The item of a batch that is at fault, from 0.
    pub item: Option<u32>,
}

impl Problem {
    /// Runs `take` on each item of a batch, and makes one problem of all that they have.
    pub fn each_item<T>(
        items: impl IntoIterator<Item = T>,
        take: impl FnMut(T) -> Result<(), Self>,
    ) -> Result<(), Self> {
        const MAX_EXPLAINED: usize = 8;
        let outcomes = items.into_iter().map(take).zip(0..);
        let problems: Vec<(u32, Self)> = outcomes.filter_map(|(taken, item)| Some((item, taken.err()?))).collect();
        let Some(&(first, _)) = problems.first() else { return Ok(()) };
        let explain = |(item, problem): &(u32, Self)| format!("edit {}: {}", item + 1, problem.text);
        let mut sentences: Vec<String> = problems.iter().take(MAX_EXPLAINED).map(explain).collect();
        if problems.len() > MAX_EXPLAINED {
            sentences.push(format!("there are mistakes in {} more", problems.len() - MAX_EXPLAINED));
        }
        Err(Self { text: sentences.join(". Also, "), item: Some(first) })
    }
}

impl<T: Into<String>> From<T> for Problem {
    fn from(text: T) -> Self {
        Self { text: text.into(), item: None }
    }
}

/// Whether a value is what a model puts in a field that it must fill and has no use for.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(set) => !set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(values) => values.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}

/// An object, or one as a JSON string.
pub(super) fn object(value: &Value) -> Result<Cow<'_, Map<String, Value>>, Problem> {
    let object = match value {
        Value::Object(object) => Some(Cow::Borrowed(object)),
        Value::Null => Some(Cow::default()),
        Value::String(text) if text.trim().is_empty() => Some(Cow::default()),
        Value::String(text) => serde_json::from_str(text).ok().map(Cow::Owned),
        _ => None,
    };
    object.ok_or_else(|| format!("the arguments must be a JSON object, not {}", brief(value)).into())
}

/// A list, a list as a JSON string, or a single value.
pub(super) fn list(value: &Value) -> Cow<'_, [Value]> {
    if let Value::Array(values) = value {
        return Cow::Borrowed(values);
    }
    match value.as_str().map(serde_json::from_str) {
        Some(Ok(values)) => Cow::Owned(values),
        _ => Cow::Borrowed(std::slice::from_ref(value)),
    }
}

/// A string, or an integer as its digits. A fraction is refused, since its spelling was lost in parsing.
pub(super) fn text(name: &str, value: &Value) -> Result<String, Problem> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(format!("{name} must be a string, not {}", brief(value)).into()),
    }
}

/// A line address. Some providers send every number as a fraction, like `42.0`.
pub(super) fn line(name: &str, value: &Value) -> Result<String, Problem> {
    text(name, value).or_else(|_| number(name, value).map(|number| number.to_string()))
}

/// A whole number. A line id stands for its number, and one that is too large for the largest.
pub(super) fn number(name: &str, value: &Value) -> Result<u32, Problem> {
    let number = match value {
        Value::String(text) => {
            text.split_once(':').filter(|(_, id)| is_hash(id)).map_or(&**text, |(n, _)| n).trim().parse().ok()
        }
        _ => value.as_f64(),
    };
    match number {
        Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as u32),
        _ => Err(format!("{name} must be a whole number from 0 up, not {}", brief(value)).into()),
    }
}

fn is_hash(text: &str) -> bool {
    text.len() >= 2 && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub(super) fn switch(name: &str, value: &Value) -> Result<bool, Problem> {
    match keyword(value).as_str() {
        "true" | "1" | "1.0" => Ok(true),
        "false" | "0" | "0.0" => Ok(false),
        _ => Err(format!("{name} must be true or false, not {}", brief(value)).into()),
    }
}

/// A value in lower case and without quotes, to compare with a fixed word.
pub(super) fn keyword(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase())
}

/// The start of a value, for a message.
pub(super) fn brief(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
