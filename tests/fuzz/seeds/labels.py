def seeds():
    yield b"# theirs, ours\nQcur q\r\n\nl_out\toutput"
    yield b"\xef\xbb\xbfstep0003_layer001_07_grad_q 12_k_rope\n"
