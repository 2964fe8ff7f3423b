from proxkit.cli import main

main(prog_name="proxkit")
