from spamnb.cli.launch import spamnb

if __name__ == "__main__":
    spamnb()
