//! A CEL expression whose every name is known.

use std::sync::Arc;

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::ast::{EntryExpr, Expr},
    extensions,
    parser::PrattParser,
};
use serde::Deserialize;

use crate::numbers;

const VARIABLES: [&str; 3] = ["answer", "item", "source"];
const TYPES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Condition {
    expression: IdedExpr,
    environment: Arc<Env>,
    variables: Vec<String>,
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

        mix_numbers(&mut expression);
        Ok(Self { expression, environment: environment.into(), variables })
    }
}

fn is_known(function: &str, environment: &Env) -> bool {
    // Operators have names such as `_&&_`, `!_` and `@in`.
    !function.starts_with(char::is_alphabetic)
        || numbers::FUNCTIONS.contains(&function)
        || environment.function(function).is_some()
}

/// Turns arithmetic into calls of the functions in [`numbers`].
fn mix_numbers(expression: &mut IdedExpr) {
    match &mut expression.expr {
        Expr::Call(call) => {
            // Macros add to an accumulator, which the interpreter does in place.
            let accumulates = matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name.starts_with('@'));
            if let Some(function) = numbers::replacement(&call.func_name).filter(|_| !accumulates) {
                call.func_name = function.into();
            }
            call.target.as_deref_mut().into_iter().chain(&mut call.args).for_each(mix_numbers);
        }
        Expr::Comprehension(each) => {
            [&mut each.iter_range, &mut each.loop_step].into_iter().for_each(mix_numbers)
        }
        Expr::List(list) => list.elements.iter_mut().for_each(mix_numbers),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    [&mut entry.key, &mut entry.value].into_iter().for_each(mix_numbers);
                }
            }
        }
        Expr::Select(select) => mix_numbers(&mut select.operand),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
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
        context
    }

    pub fn holds(&self, variables: &Context) -> Result<bool, String> {
        match variables.resolve(&self.expression) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(other) => {
                Err(format!("the condition gave a {}, not true or false", other.type_of()))
            }
            Err(ExecutionError::NoSuchKey(key)) => Err(format!(
                "the condition read `{key}`, which the answer lacks: test it with has()"
            )),
            Err(error) => Err(format!("the condition failed: {error}")),
        }
    }
}
