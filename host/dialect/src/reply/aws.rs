//! AWS's binary event stream, to and from frames of JSON.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder, write_message_to};
use aws_smithy_types::{
    base64,
    event_stream::{Header, HeaderValue, Message},
};
use bytes::{Bytes, BytesMut};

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
    let mut unread = &buffer[..];
    let decoded = MessageFrameDecoder::new().decode_frame(&mut unread).map_err(|_| damaged())?;
    let DecodedFrame::Complete(message) = decoded else { return Ok(None) };
    let raw = buffer.split_to(buffer.len() - unread.len()).freeze();
    let header = |name: &str| {
        let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    let payload = Json::new(message.payload());
    let is_error = header(":message-type") != Some("event");
    let data = match header(EVENT) {
        _ if is_error => payload.set(EXCEPTION, header(EXCEPTION)).into(),
        Some(CHUNK) => base64::decode(payload.get("bytes").text()).map_err(|_| damaged())?.into(),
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
        _ => message("event", EVENT, CHUNK, object! {"bytes": base64::encode(data.bytes())}),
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
    let headers =
        [(name_key, name), (":content-type", "application/json"), (":message-type", kind)]
            .map(|(key, value)| Header::new(key, HeaderValue::String(value.to_owned().into())));
    let mut bytes = Vec::new();
    // Only a name or a payload past the format's limits fails, and then nothing is written.
    let _ = write_message_to(&Message::new_from_parts(headers.into(), payload), &mut bytes);
    bytes
}

pub fn damaged() -> Malformed {
    Malformed("the upstream's event stream is damaged".into())
}
