//! Which spellings of a key are the same key.

use serde_json::json;
use shapegate_answer::Terms;

use crate::kit::{expect, terms};

fn only(key: &str) -> Terms {
    terms(json!({"properties": {key: {}}, "additionalProperties": false}))
}

#[test]
fn a_unit_or_a_sign_is_never_respelled() {
    for (given, known) in [
        ("power_mW", "powerMW"),
        ("sizeMb", "sizeMB"),
        ("size_Mb", "size_mb"),
        ("power_MW", "power_mw"),
        ("mWPeak", "MWPeak"),
        ("MW_peak", "mw_peak"),
        ("energyMwh", "energyMWh"),
        ("size_b", "size_B"),
        ("utc-5", "utc5"),
        ("utc-5", "utc_5"),
        ("t-1", "t1"),
        ("t1", "t-1"),
        ("m_s", "ms"),
        ("Co", "CO"),
        ("CO", "Co"),
        ("Hf_ppm", "HF_ppm"),
        ("levelCo", "levelCO"),
        ("Baa", "BAA"),
        ("%y", "%Y"),
        ("GB Per Day", "Gb_per_day"),
        ("pressure_Mtorr", "pressure_mtorr"),
    ] {
        let fault = format!("additionalProperties/{given}");
        expect(&only(known), &[(&json!({given: 1}).to_string(), &fault)]);
    }
}

#[test]
fn a_style_is_respelled() {
    for (given, known) in [
        ("userId", "userID"),
        ("timeout_ms", "timeoutMs"),
        ("TIMEOUT_MS", "timeout_ms"),
        ("power_MW", "powerMW"),
        ("max_x", "maxX"),
        ("imageUrl", "imageURL"),
        ("Url", "url"),
        ("Price", "price"),
        ("dbId", "db_id"),
        ("isOk", "is_ok"),
        ("line_1", "line1"),
        ("first-name", "FirstName"),
    ] {
        expect(&only(known), &[(&json!({given: 1}).to_string(), &json!({known: 1}).to_string())]);
    }
}
