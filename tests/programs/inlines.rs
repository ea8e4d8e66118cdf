#[inline(always)]
fn black_box(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

mod geometry {
    pub struct Square(pub u64);

    pub trait Area {
        fn area(&self) -> u64;
    }

    impl Area for Square {
        #[inline(always)]
        fn area(&self) -> u64 {
            crate::black_box(self.0).wrapping_mul(self.0)
        }
    }

    #[inline(never)]
    pub fn total(count: u64) -> u64 {
        (0..count).map(|side| Square(side).area()).fold(0, u64::wrapping_add)
    }
}

fn main() {
    println!("{}", geometry::total(black_box(10)));
}
