//! Numbers. Floating point only proposes them: the validator decides exactly.

use serde_json::Value;

use crate::prompt::shape::Shape;

pub(super) fn proposals(shape: &Shape<'_>, integer: bool, nth: usize) -> Vec<Value> {
    let bounds = |keywords: [&'static str; 2]| {
        keywords.into_iter().flat_map(|keyword| shape.values(keyword))
    };
    let (lower, upper) = (["minimum", "exclusiveMinimum"], ["maximum", "exclusiveMaximum"]);
    let low = bounds(lower).filter_map(Value::as_f64).fold(f64::NEG_INFINITY, f64::max);
    let high = bounds(upper).filter_map(Value::as_f64).fold(f64::INFINITY, f64::min);
    let steps = || shape.values("multipleOf").filter_map(Value::as_f64);
    let nth = nth as f64;

    let mut numbers = Vec::new();
    if !integer && !shape.has("multipleOf") {
        numbers.extend([
            low + (high - low) / (nth + 2.0),
            1.0f64.max(low).min(high - 1.0) + nth + 0.5,
        ]);
    }
    for step in [steps().reduce(f64::max).unwrap_or(1.0), steps().product()] {
        let start = (1.0f64.max(low).min(high) / step).round();
        numbers.extend([(start + nth) * step, (start - nth) * step]);
    }
    // Past 2^53 a step of one is lost.
    numbers.extend([low * (nth + 2.0), high * (nth + 2.0), low / (nth + 2.0), high / (nth + 2.0)]);

    let exact = bounds(lower)
        .chain(bounds(upper))
        .chain(shape.values("multipleOf"))
        .filter(|bound| bound.is_number());
    numbers.into_iter().filter_map(decimal).chain(exact.cloned()).collect()
}

/// Without the noise of binary fractions: three times 0.1 is 0.3.
fn decimal(number: f64) -> Option<Value> {
    let rounded: f64 =
        if number.fract() == 0.0 { number + 0.0 } else { format!("{number:.13e}").parse().ok()? };
    rounded.to_string().parse().ok()
}
