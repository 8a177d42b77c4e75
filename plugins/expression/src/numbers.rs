//! JSON has one kind of number, and CEL has three that its arithmetic will not mix. Here they mix,
//! so that a verdict never depends on whether the model wrote `7` or `7.0`.

use std::sync::Arc;

use cel::{Context, ExecutionError, ResolveResult, Value, common::ast::operators};
use serde_json::Number;

/// What a condition may call besides CEL's own functions.
pub const FUNCTIONS: [&str; 2] = ["abs", "sum"];

/// A double holds every whole number up to this.
const EXACT: u64 = 1 << 53;

type Operation = fn(Value, Value) -> ResolveResult;

/// CEL's operator, the function that replaces it, and what that does.
const ARITHMETIC: [(&str, &str, Operation); 5] = [
    (operators::ADD, "+", |a, b| a + b),
    (operators::SUBSTRACT, "-", |a, b| a - b),
    (operators::MULTIPLY, "*", |a, b| a * b),
    (operators::DIVIDE, "/", |a, b| a / b),
    (operators::MODULO, "%", |a, b| match (a, b) {
        (Value::Float(a), Value::Float(b)) => Ok(Value::Float(a % b)),
        (a, b) => a % b,
    }),
];

/// A double, as CEL specifies for JSON, unless that would lose digits of an integer.
pub fn convert(number: &Number) -> Value {
    match (number.as_i64(), number.as_u64()) {
        (Some(whole), _) if whole.unsigned_abs() > EXACT => Value::Int(whole),
        (None, Some(whole)) => Value::UInt(whole),
        _ => Value::Float(number.as_f64().unwrap_or(f64::NAN)),
    }
}

pub fn replacement(operator: &str) -> Option<&'static str> {
    ARITHMETIC.iter().find(|(known, ..)| *known == operator).map(|(_, function, _)| *function)
}

pub fn declare(context: &mut Context) {
    let declared = ARITHMETIC
        .into_iter()
        .try_for_each(|(_, name, operation)| {
            context.add_function(name, move |a: Value, b: Value| mixed(operation, a, b))
        })
        .and_then(|()| context.add_function("abs", abs))
        .and_then(|()| context.add_function("sum", sum));
    declared.expect("CEL has no functions of these names");
}

fn mixed(operation: Operation, a: Value, b: Value) -> ResolveResult {
    match (&a, &b) {
        (Value::Float(_), _) | (_, Value::Float(_)) => operation(widen(a), widen(b)),
        _ => operation(a, b),
    }
}

fn widen(value: Value) -> Value {
    match value {
        Value::Int(whole) => Value::Float(whole as f64),
        Value::UInt(whole) => Value::Float(whole as f64),
        other => other,
    }
}

fn abs(number: Value) -> ResolveResult {
    match widen(number) {
        Value::Float(number) => Ok(Value::Float(number.abs())),
        other => Err(ExecutionError::no_such_overload("abs", vec![other.type_of().to_string()])),
    }
}

fn sum(numbers: Arc<Vec<Value>>) -> ResolveResult {
    numbers.iter().try_fold(Value::Float(0.0), |total, number| total + widen(number.clone()))
}
