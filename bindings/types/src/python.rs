//! Spells the types as Python's `TypedDict`s and aliases.

use crate::NOTICE;
use crate::model::{Definition, Field, Shape, Type};

/// A name that is not among `definitions` is taken from the public module, which `imports` must bring in.
pub fn module(definitions: &[&Definition], imports: &str) -> String {
    let module = Module(definitions);
    let body: String = definitions.iter().map(|definition| module.definition(definition)).collect();
    let names: String = definitions.iter().map(|definition| format!("    \"{}\",\n", definition.name)).collect();
    format!(
        "\"\"\"{NOTICE}\"\"\"\n\nfrom __future__ import annotations\n\n\
         from typing import Any, Literal, TypeAlias, TypedDict\n\n{imports}\n__all__ = [\n{names}]\n{body}"
    )
}

struct Module<'a>(&'a [&'a Definition]);

impl Module<'_> {
    fn definition(&self, Definition { name, doc, shape, .. }: &Definition) -> String {
        let fields = match shape {
            // Quoted, since an alias may name what is defined after it.
            Shape::Alias(kind) => {
                let spelling = self.spell(kind);
                let quote =
                    if matches!(kind, Type::Union(members) if members.iter().all(is_literal)) { "" } else { "'" };
                return format!("\n\n{name}: TypeAlias = {quote}{spelling}{quote}\n{}", docstring("", doc));
            }
            Shape::Record(fields) => fields,
        };
        let class = |name: &str, bases: &str, doc: &str, fields: &[&Field]| {
            let body = docstring("    ", doc) + &fields.iter().map(|field| self.field(field)).collect::<String>();
            format!("\n\nclass {name}({bases}):\n{}", if body.is_empty() { "    pass\n" } else { &body })
        };
        let (required, optional): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.required);
        match (required.is_empty(), optional.is_empty()) {
            (_, true) => class(name, "TypedDict", doc, &required),
            (true, false) => class(name, "TypedDict, total=False", doc, &optional),
            // Python 3.10 has no `NotRequired`.
            (false, false) => {
                class(&format!("_{name}"), "TypedDict", "", &required)
                    + &class(name, &format!("_{name}, total=False"), doc, &optional)
            }
        }
    }

    fn field(&self, Field { name, doc, kind, .. }: &Field) -> String {
        format!("    {name}: {}\n{}", self.spell(kind), docstring("    ", doc))
    }

    fn spell(&self, kind: &Type) -> String {
        match kind {
            Type::Any => "Any".into(),
            Type::Null => "None".into(),
            Type::Boolean => "bool".into(),
            Type::Integer => "int".into(),
            Type::Number => "float".into(),
            Type::Text => "str".into(),
            Type::Literal(value) => format!("Literal[{value}]"),
            Type::Named(name) if self.0.iter().any(|definition| definition.name == *name) => name.clone(),
            Type::Named(name) => format!("types.{name}"),
            Type::List(item) => format!("list[{}]", self.spell(item)),
            Type::Map(value) => format!("dict[str, {}]", self.spell(value)),
            Type::Union(members) => {
                let spellings: Vec<_> = members.iter().map(|member| self.spell(member)).collect();
                let joined = spellings.join(" | ");
                if members.iter().all(is_literal) { joined.replace("] | Literal[", ", ") } else { joined }
            }
        }
    }
}

fn is_literal(kind: &Type) -> bool {
    matches!(kind, Type::Literal(_))
}

fn docstring(indent: &str, doc: &str) -> String {
    if doc.is_empty() { String::new() } else { format!("{indent}\"\"{}\"\"\n", serde_json::Value::from(doc)) }
}
