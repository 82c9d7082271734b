//! A name in a profile, which need not be Unicode.
//!
//! Python spells a file name that is not UTF-8 with lone surrogates, and JSON has escapes for them, but a `String`
//! cannot hold them.

use std::fmt;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};

/// UTF-8, in which a surrogate is encoded like any other character.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Vec<u8>);

pub enum Piece<'t> {
    Unicode(&'t str),
    Surrogate(u16),
}

impl Text {
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let unicode = rest.utf8_chunks().next()?.valid();
            if !unicode.is_empty() {
                rest = &rest[unicode.len()..];
                return Some(Piece::Unicode(unicode));
            }
            let (&[first, second, third], after) = rest.split_first_chunk()?;
            rest = after;
            Some(Piece::Surrogate(u16::from(first) << 12 | u16::from(second & 0x3f) << 6 | u16::from(third & 0x3f)))
        })
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text(text.into_bytes())
    }
}

/// The VM has no name with a surrogate, so what replaces one does not matter.
impl From<Text> for String {
    fn from(text: Text) -> String {
        String::from_utf8(text.0).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Text, D::Error> {
        struct TextVisitor;

        impl Visitor<'_> for TextVisitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(bytes.to_vec()))
            }
        }

        json.deserialize_bytes(TextVisitor)
    }
}

impl<'py> IntoPyObject<'py> for Text {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.as_str() {
            Some(text) => Ok(PyString::new(py, text).into_any()),
            None => PyBytes::new(py, &self.0).call_method1(intern!(py, "decode"), ("utf-8", "surrogatepass")),
        }
    }
}

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(text: Borrowed<'_, '_, PyAny>) -> PyResult<Text> {
        let text = text.cast::<PyString>()?;
        if let Ok(unicode) = text.to_str() {
            return Ok(Text(unicode.into()));
        }
        text.call_method1(intern!(text.py(), "encode"), ("utf-8", "surrogatepass"))?.extract().map(Text)
    }
}
