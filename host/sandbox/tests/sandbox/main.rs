mod containment;
mod enum_normalize;
mod expression;
mod grounded;
mod kit;
mod loading;
mod range;
