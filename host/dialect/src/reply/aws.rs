//! AWS's binary event stream, to and from frames of JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::{Buf, BufMut, Bytes, BytesMut};

use super::framer::Cut;
use crate::{
    Malformed,
    json::{Json, Raw, ToJson, object},
};

/// The headers that name a message. A frame holds its name under the same key.
pub const EVENT: &str = ":event-type";
pub const EXCEPTION: &str = ":exception-type";

/// The event in which InvokeModel wraps each of the model's own.
const CHUNK: &str = "chunk";

/// Takes the first message from `buffer`, if all of it is there.
pub fn cut(buffer: &mut BytesMut) -> Result<Option<Cut>, Malformed> {
    let Some(prelude) = buffer.get(..12) else { return Ok(None) };
    let mut lengths = checked(prelude)?;
    let (total, header_length) = (lengths.get_u32() as usize, lengths.get_u32() as usize);
    if buffer.len() < total {
        return Ok(None);
    }
    let raw = buffer.split_to(total).freeze();
    let inside = checked(&raw)?.get(12..).and_then(|rest| rest.split_at_checked(header_length));
    let (headers, payload) = inside.ok_or_else(damaged)?;
    let headers = read_headers(headers).ok_or_else(damaged)?;
    let header = |name: &str| {
        let (_, value) = headers.iter().find(|(key, _)| *key == name.as_bytes())?;
        str::from_utf8(value).ok()
    };
    let payload = Json::new(payload);
    let is_error = header(":message-type") != Some("event");
    let data = match header(EVENT) {
        _ if is_error => payload.set(EXCEPTION, header(EXCEPTION)).into(),
        Some(CHUNK) => {
            BASE64_STANDARD.decode(&*payload.get("bytes").text()).map_err(|_| damaged())?.into()
        }
        name if payload.is_object() => payload.set(EVENT, name).into(),
        _ => Bytes::new(),
    };
    Ok(Some(Cut { raw, data, is_error, ..Cut::default() }))
}

/// A frame that names no message is a model's own event.
pub fn frame(data: Json<'_>) -> Vec<u8> {
    match data.fields([EXCEPTION, EVENT]) {
        [name, _] if name.exists() => {
            message("exception", EXCEPTION, &name.text(), data.remove(EXCEPTION))
        }
        [_, name] if name.exists() => message("event", EVENT, &name.text(), data.remove(EVENT)),
        _ => {
            message("event", EVENT, CHUNK, object! {"bytes": BASE64_STANDARD.encode(data.bytes())})
        }
    }
}

/// An error that came as a whole body has no name for a stream.
pub fn as_exception(error: Raw) -> Raw {
    let is_named = error.json().get(EXCEPTION).exists();
    error.set(EXCEPTION, (!is_named).then_some("modelStreamErrorException"))
}

/// AWS's SDKs pass over an event that they do not know.
pub fn keep_alive() -> Vec<u8> {
    message("event", EVENT, "keepAlive", Json::EMPTY_OBJECT.into_raw())
}

fn message(kind: &str, name_key: &'static str, name: &str, payload: Raw) -> Vec<u8> {
    let mut headers = Vec::new();
    for (key, value) in
        [(name_key, name), (":content-type", "application/json"), (":message-type", kind)]
    {
        headers.put_u8(key.len() as u8);
        headers.extend(key.bytes().chain([7]));
        headers.put_u16(value.len() as u16);
        headers.extend(value.bytes());
    }
    let (mut bytes, payload) = (Vec::new(), payload.json().bytes());
    bytes.put_u32((16 + headers.len() + payload.len()) as u32);
    bytes.put_u32(headers.len() as u32);
    bytes.put_u32(crc32fast::hash(&bytes));
    bytes.extend(headers.iter().chain(payload));
    bytes.put_u32(crc32fast::hash(&bytes));
    bytes
}

/// What comes before the checksum that ends `bytes`.
fn checked(bytes: &[u8]) -> Result<&[u8], Malformed> {
    let (content, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
    (crc32fast::hash(content).to_be_bytes() == *sum).then_some(content).ok_or_else(damaged)
}

fn read_headers(mut rest: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let mut headers = Vec::new();
    while let Ok(length) = rest.try_get_u8() {
        let key = rest.split_off(..length.into())?;
        // Strings and byte arrays state their length. Each other type has a fixed one.
        let length = match rest.try_get_u8().ok()? {
            6 | 7 => rest.try_get_u16().ok()?.into(),
            kind => *[0, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(kind))?,
        };
        headers.push((key, rest.split_off(..length)?));
    }
    Some(headers)
}

pub fn damaged() -> Malformed {
    Malformed("the upstream's event stream is damaged".into())
}
