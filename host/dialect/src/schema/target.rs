//! What each provider's native field accepts.

pub struct Target {
    /// Kept as they are, besides those that give a schema its structure.
    pub keywords: &'static [&'static str],
    pub formats: &'static [&'static str],
    /// Objects must be closed, every value must have a type, and there are no tuples.
    pub strict: bool,
    /// Every property is required, so an optional one becomes nullable.
    pub requires_all: bool,
    pub recursion: Recursion,
    pub fits: fn(&Size) -> bool,
}

#[derive(PartialEq)]
pub enum Recursion {
    Any,
    ThroughOptional,
    Never,
}

#[derive(Default)]
pub struct Size {
    pub properties: usize,
    pub optional: usize,
    pub unions: usize,
    pub enum_members: usize,
    pub depth: usize,
}

pub const OPENAI: Target = Target {
    keywords: &[
        "pattern",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
    ],
    formats: &[
        "date-time",
        "time",
        "date",
        "duration",
        "email",
        "hostname",
        "ipv4",
        "ipv6",
        "uuid",
    ],
    strict: true,
    requires_all: true,
    recursion: Recursion::Any,
    fits: |size| size.properties <= 5000 && size.depth <= 10 && size.enum_members <= 1000,
};

pub const ANTHROPIC: Target = Target {
    keywords: &["pattern"],
    formats: &[
        "date-time",
        "time",
        "date",
        "duration",
        "email",
        "hostname",
        "uri",
        "ipv4",
        "ipv6",
        "uuid",
    ],
    strict: true,
    requires_all: false,
    recursion: Recursion::Never,
    fits: |size| size.optional <= 24 && size.unions <= 16,
};

pub const GEMINI: Target = Target {
    keywords: &["minimum", "maximum", "minItems", "maxItems"],
    formats: &["date-time", "time", "date"],
    strict: false,
    requires_all: false,
    recursion: Recursion::ThroughOptional,
    fits: |_| true,
};
