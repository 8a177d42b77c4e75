mod cases;
mod kit;
