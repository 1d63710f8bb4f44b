module cadmas

go 1.26
