//! Arguments as models really send them. A form is accepted wherever it can mean only one thing.

use std::borrow::Cow;

use serde_json::{Map, Value};

/// What is wrong with the arguments, as the start of a sentence.
pub(super) type Problem = String;

/// A JSON object in which a null is as good as absent.
pub(super) struct Arguments<'a>(Cow<'a, Map<String, Value>>);

impl<'a> Arguments<'a> {
    pub fn new(value: &'a Value) -> Result<Self, Problem> {
        let object = match value {
            Value::Object(object) => Some(Cow::Borrowed(object)),
            Value::Null => Some(Cow::default()),
            Value::String(text) if text.trim().is_empty() => Some(Cow::default()),
            Value::String(text) => serde_json::from_str(text).ok().map(Cow::Owned),
            _ => None,
        };
        object.map(Self).ok_or_else(|| format!("the arguments must be a JSON object, not {}", brief(value)))
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// An argument for which the empty string means nothing, and so is absent too.
    fn filled(&self, name: &str) -> Option<&Value> {
        self.get(name).filter(|value| value.as_str() != Some(""))
    }

    /// Text that is taken literally, and may be empty.
    pub fn text(&self, name: &str) -> Result<Option<String>, Problem> {
        self.get(name).map(|value| text(name, value)).transpose()
    }

    /// A path, a glob or a line address.
    pub fn word(&self, name: &str) -> Result<Option<String>, Problem> {
        self.filled(name).map(|value| text(name, value)).transpose()
    }

    pub fn number(&self, name: &str) -> Result<Option<u32>, Problem> {
        self.filled(name).map(|value| number(name, value)).transpose()
    }

    pub fn flag(&self, name: &str) -> Result<bool, Problem> {
        let Some(value) = self.filled(name) else { return Ok(false) };
        match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()).as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(format!("{name} must be true or false, not {}", brief(value))),
        }
    }

    /// A list, a list as a JSON string, or a single value.
    pub fn list(&self, name: &str) -> Cow<'_, [Value]> {
        match self.filled(name) {
            None => Cow::Borrowed(&[]),
            Some(Value::Array(values)) => Cow::Borrowed(values),
            Some(value) => match value.as_str().map(serde_json::from_str) {
                Some(Ok(values)) => Cow::Owned(values),
                _ => Cow::Borrowed(std::slice::from_ref(value)),
            },
        }
    }
}

pub(super) fn required<T>(name: &str, value: Option<T>) -> Result<T, Problem> {
    value.ok_or_else(|| format!("{name} is missing"))
}

/// A string, or an integer as its digits. A fraction is refused, since its spelling was lost in parsing.
pub(super) fn text(name: &str, value: &Value) -> Result<String, Problem> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(format!("{name} must be a string, not {}", brief(value))),
    }
}

/// A whole number. A line id stands for its number, and one that is too large for the largest.
pub(super) fn number(name: &str, value: &Value) -> Result<u32, Problem> {
    let number = match value {
        Value::String(text) => {
            text.split_once(':').filter(|(_, id)| is_hash(id)).map_or(&**text, |(n, _)| n).trim().parse().ok()
        }
        _ => value.as_f64(),
    };
    let whole = number.filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole
        .map(|number| number as u32)
        .ok_or_else(|| format!("{name} must be a whole number from 0 up, not {}", brief(value)))
}

fn is_hash(text: &str) -> bool {
    text.len() >= 2 && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub(super) fn brief(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
