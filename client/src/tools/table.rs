//! The one declaration of a tool, from which come its schema, its parser and its command.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::argument::{Argument, Kind};
use super::given::Given;
use super::loose::Problem;
use super::row::{Row, fill};
use crate::{Code, Refusal};

/// One tool. It serializes as an entry of MCP's `tools/list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What it does, for the model.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Value>,
    /// What it may do, for the harness.
    pub annotations: Annotations,
}

/// MCP's hints about a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Annotations {
    /// It changes no file and no claim.
    pub read_only_hint: bool,
    /// It can replace or remove text.
    pub destructive_hint: bool,
    /// It reaches beyond the workspace, which none does.
    pub open_world_hint: bool,
}

pub(super) const READS: Annotations =
    Annotations { read_only_hint: true, destructive_hint: false, open_world_hint: false };
pub(super) const ADVISES: Annotations = Annotations { read_only_hint: false, ..READS };
pub(super) const WRITES: Annotations = Annotations { destructive_hint: true, ..ADVISES };

/// What is said of a tool as a whole.
#[derive(Clone, Copy, Debug)]
pub struct Heading {
    /// The name of the tool and of its command.
    pub name: &'static str,
    /// What it may do.
    pub annotations: Annotations,
    /// What it does, for a model.
    pub description: &'static str,
    /// What it does in one line, for a person.
    pub about: &'static str,
    /// What the command's help ends with.
    pub footnote: &'static str,
}

type Parser<C> = Box<dyn Fn(&mut Given<'_>) -> Result<C, Problem> + Send + Sync>;

/// A tool whose calls are parsed into a `C`.
pub struct Table<C> {
    /// The tool as a whole.
    pub heading: Heading,
    /// The arguments that it offers.
    pub arguments: Vec<Argument>,
    parser: Parser<C>,
}

impl<C: 'static> Table<C> {
    /// A call starts as `blank()`, and each row that is given fills in its part.
    pub(super) fn new(heading: Heading, blank: fn() -> C, rows: Vec<Row<C>>) -> Self {
        let arguments = rows.iter().map(|row| row.argument.clone()).filter(|argument| argument.offered).collect();
        let parser = move |given: &mut Given<'_>| {
            let mut draft = blank();
            fill(&mut draft, &rows, given)?;
            Ok(draft)
        };
        Self { heading, arguments, parser: Box::new(parser) }
    }

    /// Adds a last step, which sees all the arguments together.
    pub(super) fn then<T: 'static>(self, finish: fn(C) -> Result<T, Problem>) -> Table<T> {
        let Self { heading, arguments, parser } = self;
        Table { heading, arguments, parser: Box::new(move |given| finish(parser(given)?)) }
    }

    /// Reads a call.
    pub fn parse(&self, given: &mut Given<'_>) -> Result<C, Refusal> {
        (self.parser)(given).map_err(invalid)
    }

    pub(super) fn tool(&self) -> Tool {
        let Heading { name, description, annotations, .. } = self.heading;
        Tool { name, description, input_schema: object_schema(&self.arguments), annotations }
    }
}

pub(super) fn invalid(Problem { text, item }: Problem) -> Refusal {
    Refusal { code: Code::INVALID_REQUEST, message: format!("{text}."), item, excerpts: Vec::new() }
}

/// It keeps to the keywords that every provider accepts, and allows extra properties, since hooks add the caller's
/// identity to the arguments.
fn object_schema(arguments: &[Argument]) -> Map<String, Value> {
    let offered = || arguments.iter().filter(|argument| argument.offered);
    let properties: Map<_, _> = offered().map(|argument| (argument.name.into(), schema(argument))).collect();
    let required: Vec<_> = offered().filter(|argument| argument.required).map(|argument| argument.name).collect();
    let mut schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

fn schema(argument: &Argument) -> Value {
    let mut schema = match &argument.kind {
        Kind::Text | Kind::Word | Kind::Path => json!({"type": "string"}),
        Kind::Choice(words) => json!({"type": "string", "enum": words}),
        Kind::Paths => json!({"type": "array", "items": {"type": "string"}}),
        Kind::Line => json!({"anyOf": [{"type": "string"}, {"type": "integer"}]}),
        Kind::Number => json!({"type": "integer"}),
        Kind::Numbers => json!({"type": "array", "items": {"type": "integer"}}),
        Kind::Switch => json!({"type": "boolean"}),
        Kind::Items(arguments) => json!({"type": "array", "items": object_schema(arguments)}),
    };
    if !argument.help.is_empty() {
        // Vertex AI takes no other keyword beside `anyOf`.
        let described = if schema.get("anyOf").is_some() { &mut schema["anyOf"][0] } else { &mut schema };
        described["description"] = argument.help.into();
    }
    schema
}
