from compile_fix.github.metadata import RepairMetadata


def test_metadata_value_cannot_end_the_html_comment():
    metadata = RepairMetadata(key="key", first_episode="} --> @team <!--")
    assert str(metadata).count("-->") == 1
    assert RepairMetadata.parse_body(f"Text\n\n{metadata}") == metadata
