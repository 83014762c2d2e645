//! Reads the JSON Schema into named records and aliases, which each language then spells in its own way.

use serde_json::Value;

pub enum Type {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    Text,
    Literal(Value),
    Named(String),
    List(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
}

pub struct Field {
    pub name: String,
    pub doc: String,
    pub required: bool,
    pub kind: Type,
}

pub enum Shape {
    Record(Vec<Field>),
    Alias(Type),
}

pub struct Definition {
    pub name: String,
    /// The Rust type that it comes from: itself, or the enum of which it is a variant.
    pub family: String,
    pub doc: String,
    pub shape: Shape,
}

/// Every type of the schema, in alphabetical order, with each enum's variants ahead of it.
pub fn read(schema: &Value) -> Vec<Definition> {
    let mut entries: Vec<_> = schema["$defs"].as_object().expect("the schema has $defs").iter().collect();
    entries.sort_by_key(|(name, _)| *name);
    let mut definitions = Vec::new();
    for (name, node) in entries {
        let name = exported(name);
        let mut reader = Reader { schema, family: &name, definitions: &mut definitions };
        let shape = match (variants(node), node.get("properties")) {
            (None, Some(_)) => Shape::Record(reader.fields(&[node], &name)),
            _ => Shape::Alias(reader.kind(node, &name)),
        };
        reader.define(&name, node, shape);
    }
    definitions
}

struct Reader<'a> {
    schema: &'a Value,
    family: &'a str,
    definitions: &'a mut Vec<Definition>,
}

impl Reader<'_> {
    fn define(&mut self, name: &str, node: &Value, shape: Shape) {
        self.definitions.push(Definition { name: name.into(), family: self.family.into(), doc: doc(node), shape });
    }

    /// The type of `node`. A record that has no name of its own is defined as `name`.
    fn kind(&mut self, node: &Value, name: &str) -> Type {
        if let Some(variants) = variants(node) {
            return union(variants.iter().map(|variant| self.variant(node, variant, name)));
        }
        if node.get("properties").is_some() {
            return self.record(&[node], name);
        }
        if let Some(target) = target(node) {
            return Type::Named(exported(target));
        }
        if let Some(value) = node.get("const") {
            return Type::Literal(value.clone());
        }
        if let Some(values) = node["enum"].as_array() {
            return union(values.iter().cloned().map(Type::Literal));
        }
        match &node["type"] {
            Value::Array(types) => union(types.iter().map(|primitive| self.primitive(node, primitive, name))),
            primitive => self.primitive(node, primitive, name),
        }
    }

    fn primitive(&mut self, node: &Value, primitive: &Value, name: &str) -> Type {
        match primitive.as_str() {
            Some("null") => Type::Null,
            Some("boolean") => Type::Boolean,
            Some("integer") => Type::Integer,
            Some("number") => Type::Number,
            Some("string") => Type::Text,
            Some("array") => Type::List(self.kind(&node["items"], name).into()),
            Some("object") => Type::Map(self.kind(&node["additionalProperties"], name).into()),
            _ => Type::Any,
        }
    }

    /// A variant is named by its title, or else by its tag and its enum. It has its enum's shared fields too.
    fn variant(&mut self, parent: &Value, variant: &Value, name: &str) -> Type {
        let Some(properties) = variant["properties"].as_object() else { return self.kind(variant, name) };
        let tag = properties.values().find_map(|field| field["const"].as_str());
        let tag = tag.or(properties.keys().next().map(String::as_str)).unwrap_or_default();
        let name = variant["title"].as_str().map_or_else(|| pascal_case(tag) + name, String::from);
        let wrapped = target(variant).map_or(&Value::Null, |target| &self.schema["$defs"][target]);
        self.record(&[variant, wrapped, parent], &name)
    }

    fn record(&mut self, parts: &[&Value], name: &str) -> Type {
        let fields = self.fields(parts, name);
        self.define(name, parts[0], Shape::Record(fields));
        Type::Named(name.into())
    }

    fn fields(&mut self, parts: &[&Value], owner: &str) -> Vec<Field> {
        let mut fields = Vec::new();
        for part in parts {
            for (name, node) in part["properties"].as_object().into_iter().flatten() {
                let required = part["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
                let kind = self.kind(node, &format!("{owner}{}", pascal_case(name)));
                fields.push(Field { name: name.clone(), doc: doc(node), required, kind });
            }
        }
        fields
    }
}

fn union(members: impl Iterator<Item = Type>) -> Type {
    let flatten = |member| match member {
        Type::Union(inner) => inner,
        single => vec![single],
    };
    Type::Union(members.flat_map(flatten).collect())
}

fn variants(node: &Value) -> Option<&Vec<Value>> {
    node.get("oneOf").or(node.get("anyOf"))?.as_array()
}

fn target(node: &Value) -> Option<&str> {
    node["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// `Error` would hide JavaScript's own.
fn exported(name: &str) -> String {
    if name == "Error" { "ErrorData" } else { name }.into()
}

/// The description on one line, with rustdoc's links made plain.
fn doc(node: &Value) -> String {
    let text = node["description"].as_str().unwrap_or_default();
    text.replace("[`", "`").replace("`]", "`").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn pascal_case(name: &str) -> String {
    name.split('_').filter(|word| !word.is_empty()).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
