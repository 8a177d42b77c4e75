//! `lookup(table, key)` in a condition.

use std::sync::Arc;

use cel::{
    Context, ExecutionError, IdedExpr, ResolveResult, Value,
    common::ast::{CallExpr, Expr, LiteralValue},
};

use crate::parsed::Parsed;

pub const FUNCTION: &str = "lookup";

pub fn declare(context: &mut Context) {
    context.add_function(FUNCTION, lookup).expect("CEL has no function of this name");
}

/// Asks for a table that `call` names outright, so that the host refuses an unknown one at load.
pub fn vet(call: &CallExpr) -> Result<(), String> {
    match (&call.target, &call.args[..]) {
        _ if call.func_name != FUNCTION => {}
        (None, [IdedExpr { expr: Expr::Literal(LiteralValue::String(table)), .. }, _]) => {
            _ = shapegate_plugin::lookup::<Parsed>(table, "");
        }
        (None, [_, _]) => {}
        _ => return Err("the condition must call `lookup` as lookup(table, key)".into()),
    }
    Ok(())
}

fn lookup(table: Arc<String>, key: Value) -> ResolveResult {
    let key = match key {
        Value::String(text) => text.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Int(number) => number.to_string(),
        Value::UInt(number) => number.to_string(),
        other => {
            let cause = format!("a key is a string or a number, not a {}", other.type_of());
            return Err(ExecutionError::function_error(FUNCTION, cause));
        }
    };
    let found = shapegate_plugin::lookup(&table, &key);
    let found = found.map_err(|error| ExecutionError::function_error(FUNCTION, error))?;
    found.map_or(Ok(Value::Null), |Parsed(value)| value.as_ref().try_into())
}
