//! Spells the types in TypeScript.

use crate::NOTICE;
use crate::model::{Definition, Field, Shape, Type};

pub fn module(definitions: &[Definition]) -> String {
    format!("// {NOTICE}\n{}", definitions.iter().map(definition).collect::<String>())
}

fn definition(Definition { name, doc, shape, .. }: &Definition) -> String {
    let body = match shape {
        Shape::Record(fields) => format!("interface {name} {{\n{}}}", fields.iter().map(field).collect::<String>()),
        Shape::Alias(kind) => format!("type {name} = {};", spell(kind)),
    };
    format!("\n{}export {body}\n", comment("", doc))
}

fn field(Field { name, doc, required, kind }: &Field) -> String {
    format!("{}  {name}{}: {};\n", comment("  ", doc), if *required { "" } else { "?" }, spell(kind))
}

fn comment(indent: &str, doc: &str) -> String {
    if doc.is_empty() { String::new() } else { format!("{indent}/** {} */\n", doc.replace("*/", "*\\/")) }
}

fn spell(kind: &Type) -> String {
    match kind {
        Type::Any => "unknown".into(),
        Type::Null => "null".into(),
        Type::Boolean => "boolean".into(),
        Type::Integer | Type::Number => "number".into(),
        Type::Text => "string".into(),
        Type::Literal(value) => value.to_string(),
        Type::Named(name) => name.clone(),
        Type::List(item) if matches!(**item, Type::Union(_)) => format!("({})[]", spell(item)),
        Type::List(item) => format!("{}[]", spell(item)),
        Type::Map(value) => format!("Record<string, {}>", spell(value)),
        Type::Union(members) => members.iter().map(spell).collect::<Vec<_>>().join(" | "),
    }
}
