//! A CEL expression whose every name is known.

use std::sync::Arc;

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::ast::{CallExpr, EntryExpr, Expr},
    extensions,
    parser::PrattParser,
};
use serde::Deserialize;

use crate::{numbers, tables};

const VARIABLES: [&str; 4] = ["answer", "item", "source", "conversation"];
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Condition {
    expression: IdedExpr,
    environment: Arc<Env>,
    variables: Vec<String>,
    looks_up: bool,
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let parsed = PrattParser::new().enable_ident_escape_syntax(true).parse(&source);
        let mut expression = parsed.map_err(|errors| {
            let first = &errors.errors[0];
            format!(
                "the condition does not compile: {} (line {}, column {})",
                first.msg, first.pos.0, first.pos.1
            )
        })?;

        let references = expression.references();
        let variables: Vec<String> = references.variables().into_iter().map(String::from).collect();
        if let Some(unknown) = variables
            .iter()
            .find(|name| !VARIABLES.contains(&name.as_str()) && !TYPES.contains(&name.as_str()))
        {
            return Err(format!(
                "the condition reads `{unknown}`, but there are only {}",
                VARIABLES.join(", ")
            ));
        }

        let looks_up = references.has_function(tables::FUNCTION);
        let mut environment = Env::stdlib();
        let unknown = |environment: &Env| {
            references.functions().into_iter().find(|name| !is_known(name, environment))
        };
        // Every call declares its functions anew, so these are left out unless they are wanted.
        if unknown(&environment).is_some() {
            extensions::strings(&mut environment).map_err(|error| error.to_string())?;
        }
        if let Some(unknown) = unknown(&environment) {
            return Err(format!("the condition calls `{unknown}`, and there is no such function"));
        }

        each_call(&mut expression, &mut |call| {
            mix_numbers(call);
            tables::vet(call)
        })?;
        Ok(Self { expression, environment: environment.into(), variables, looks_up })
    }
}

fn is_known(function: &str, environment: &Env) -> bool {
    // Operators have names such as `_&&_`, `!_` and `@in`.
    !function.starts_with(char::is_alphabetic)
        || numbers::FUNCTIONS.contains(&function)
        || function == tables::FUNCTION
        || environment.function(function).is_some()
}

/// Turns arithmetic into calls of the functions in [`numbers`].
fn mix_numbers(call: &mut CallExpr) {
    // Macros add to an accumulator, which the interpreter does in place.
    let accumulates = matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name.starts_with('@'));
    if let Some(function) = numbers::replacement(&call.func_name).filter(|_| !accumulates) {
        call.func_name = function.into();
    }
}

fn each_call(
    expression: &mut IdedExpr,
    visit: &mut dyn FnMut(&mut CallExpr) -> Result<(), String>,
) -> Result<(), String> {
    let mut descend = |inner| each_call(inner, visit);
    match &mut expression.expr {
        Expr::Call(call) => {
            visit(call)?;
            let mut inner = call.target.as_deref_mut().into_iter().chain(&mut call.args);
            inner.try_for_each(|inner| each_call(inner, visit))
        }
        Expr::Comprehension(each) => {
            [&mut each.iter_range, &mut each.loop_step].into_iter().try_for_each(descend)
        }
        Expr::List(list) => list.elements.iter_mut().try_for_each(descend),
        Expr::Map(map) => map.entries.iter_mut().try_for_each(|entry| match &mut entry.expr {
            EntryExpr::MapEntry(entry) => descend(&mut entry.key).and(descend(&mut entry.value)),
            EntryExpr::StructField(_) => Ok(()),
        }),
        Expr::Select(select) => descend(&mut select.operand),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Ok(()),
    }
}

impl Condition {
    pub fn reads(&self, variable: &str) -> bool {
        self.variables.iter().any(|name| name == variable)
    }

    /// Where to put the variables that it reads.
    pub fn variables(&self) -> Context<'static, 'static> {
        let mut context = Context::with_env(self.environment.clone());
        numbers::declare(&mut context);
        if self.looks_up {
            tables::declare(&mut context);
        }
        context
    }

    pub fn holds(&self, variables: &Context) -> Result<bool, String> {
        match variables.resolve(&self.expression) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(other) => {
                Err(format!("the condition gave a {}, not true or false", other.type_of()))
            }
            Err(ExecutionError::NoSuchKey(key)) => {
                Err(format!("the condition read `{key}`, which is not there: test it with has()"))
            }
            Err(error) => Err(format!("the condition failed: {error}")),
        }
    }
}
