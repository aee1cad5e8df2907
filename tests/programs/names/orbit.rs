// Rust names: a method in a module.
mod sky {
    pub struct Planet(pub u64);

    impl Planet {
        #[inline(never)]
        pub fn advance(&mut self) {
            for _ in 0..60_000_000u64 {
                self.0 ^= self.0 << 13;
                self.0 ^= self.0 >> 7;
                self.0 ^= self.0 << 17;
            }
        }
    }
}

fn main() {
    let mut planet = sky::Planet(std::env::args().count() as u64);
    planet.advance();
    println!("{}", planet.0 != 0);
}
